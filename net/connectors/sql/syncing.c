#include "net/connectors/sql/syncing.h"

#include "net/io/time.h"

#define BLOCK "500ms"

bool sync_goes_on(struct sync *sync)
{
    return !*sync->stopping || mirror_fail(sync->mirror, "it was told to stop");
}

void sync_note_behind(struct sync *sync, bool is_behind)
{
    if (!is_behind || !sync->figures.behind_since_ms)
        sync->figures.behind_since_ms = is_behind ? time_steady_ms() : 0;
}

/* Until the first copy is whole, the event that began it is not acknowledged: see board_rows.h. */
bool sync_commit(struct sync *sync)
{
    struct mirror_state *state = &sync->mirror->state;
    if (state->tables_copied == COPY_STEPS)
        state->settled_id = MIN(sync->read_id, copier_settled_id(&sync->copier));
    if (!mirror_commit(sync->mirror))
        return false;
    sync->acked_id = state->settled_id;
    sync->committed_ms = time_steady_ms();
    return true;
}

int sync_send_ack(struct mirror *mirror, int64_t id)
{
    return hotshelf_call(
        mirror->server, "EVENTS.ACK",
        DATABASE_VALUES(typed_word("change"), mirror_consumer(mirror), hotshelf_arg_integer(id)),
        NULL);
}

/* The server's answers to a mirror that it does not know as this database does. */
static bool check_known(struct mirror *mirror, int result)
{
    if (result != HOTSHELF_NOT_FOUND && result != HOTSHELF_GAP && result != HOTSHELF_INVALID)
        return server_check(mirror, result);
    int64_t commits = mirror->state.commits - mirror->is_in_transaction;
    mirror_roll_back(mirror);
    if (!mirror_load(mirror))
        return false;
    if (mirror->state.commits != commits)
        return mirror_give_way(mirror);
    return mirror_stop(
        mirror,
        "%s cannot go on from where it is: it is another server's mirror, or was forgotten, "
        "or one of the two has been restored (%s). To make it like this server, run sync "
        "once with --recopy",
        mirror->database.place, hotshelf_message(mirror->server));
}

bool sync_acknowledge(struct sync *sync)
{
    return check_known(sync->mirror, sync_send_ack(sync->mirror, sync->acked_id));
}

/* The reads come first, as one behind a write would wait for the disk. */
static bool ask(struct sync *sync, bool blocks)
{
    struct mirror *mirror = sync->mirror;
    hotshelf *server = mirror->server;
    const hotshelf_value read[] = {typed_word("change"),
                                   typed_word("AFTER"),
                                   hotshelf_arg_integer(sync->read_id),
                                   typed_word("COUNT"),
                                   hotshelf_arg_integer(READ_COUNT),
                                   typed_word("BLOCK"),
                                   typed_word(BLOCK)};
    int result = hotshelf_send(server, "EVENTS.READ", read, COUNT_OF(read) - (blocks ? 0 : 2));
    sync->awaited += result == 0;
    if (result == 0)
        sync->awaited += (result = hotshelf_send(server, "MIRROR.INFO", NULL, 0)) == 0;
    if (result == 0)
        sync->awaited +=
            (result = hotshelf_send(server, "EVENTS.ACK",
                                    DATABASE_VALUES(read[0], mirror_consumer(mirror),
                                                    hotshelf_arg_integer(sync->acked_id)))) == 0;
    return server_check(mirror, result ? result : hotshelf_flush(server));
}

static bool receive(struct sync *sync, const hotshelf_value **reply)
{
    sync->awaited--;
    return check_known(sync->mirror, hotshelf_receive(sync->mirror->server, reply));
}

/* Returns whether the state has to be committed for its own sake. */
static bool note_info(struct sync *sync, const struct server_info *info, bool has_all)
{
    struct mirror_state *state = &sync->mirror->state;
    bool is_new = info->last_grant > state->last_grant || info->last_ticket > state->last_ticket ||
                  info->last_event > state->last_event;
    state->last_grant = MAX(state->last_grant, info->last_grant);
    state->last_ticket = MAX(state->last_ticket, info->last_ticket);
    state->last_event = MAX(state->last_event, info->last_event);
    if (has_all && state->tables_copied == COPY_STEPS)
        state->caught_up_ms = MAX(info->time_ms, 1);
    sync->figures.lag = MAX(info->position - state->change_id, 0);
    return is_new || time_steady_ms() - sync->committed_ms >= HEARTBEAT_MS;
}

/* Takes in one reply's events. With `looks_ahead`, the server makes the next while SQL writes
 * these. */
bool sync_follow(struct sync *sync, bool blocks, bool looks_ahead)
{
    const hotshelf_value *reply;
    if ((sync->awaited == 0 && !ask(sync, blocks)) || !receive(sync, &reply))
        return false;
    size_t count = reply->list.count;
    if (!follower_apply(&sync->copier, reply->list, &sync->read_id) || !receive(sync, &reply))
        return false;
    struct server_info info = server_info_of(reply);
    sync->is_caught_up = count < READ_COUNT;
    bool must_commit = note_info(sync, &info, sync->is_caught_up) || count > 0;
    if (!receive(sync, &reply) || (!sync->is_caught_up && looks_ahead && !ask(sync, false)) ||
        (must_commit && !sync_commit(sync)))
        return false;
    sync->figures.changes += (int64_t)count;
    sync_note_behind(sync, !sync->is_caught_up || sync->mirror->state.tables_copied < COPY_STEPS);
    trouble_end(&sync->trouble);
    return true;
}
