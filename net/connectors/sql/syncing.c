#include "net/connectors/sql/syncing.h"

#include "net/connectors/sql/merging.h"
#include "net/io/time.h"

#include <poll.h>

#define BLOCK "500ms"
#define IDLE_POLL_MS 25 /* one thread cannot block on several shards */
#define MAP_AGE_MAX_MS 1000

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
    struct mirror *mirror = sync->mirror;
    for (size_t i = 0; i < SHARDS_MAX && mirror->state.tables_copied == COPY_STEPS; i++)
        mirror->shards[i].at.settled_id =
            MIN(sync->shards[i].read_id, copier_settled_id(&sync->shards[i].copier));
    if (!mirror_commit(mirror))
        return false;
    for (size_t i = 0; i < SHARDS_MAX; i++)
        sync->shards[i].acked_id = mirror->shards[i].at.settled_id;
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

bool sync_refuse_stranger(struct mirror *mirror, const char *cause)
{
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
        mirror->database.place, cause);
}

static bool check_known(struct mirror *mirror, int result)
{
    return (result == HOTSHELF_NOT_FOUND || result == HOTSHELF_GAP || result == HOTSHELF_INVALID) &&
                   !server_has_become_shard(mirror)
               ? sync_refuse_stranger(mirror, hotshelf_message(mirror->server))
               : server_check(mirror, result);
}

bool sync_acknowledge(struct sync *sync)
{
    struct mirror *mirror = sync->mirror;
    FOR_EACH_SHARD (mirror, shard) {
        if (!sync_meet_shard(sync) ||
            !check_known(mirror, sync_send_ack(mirror, sync_progress(sync)->acked_id)))
            return false;
    }
    return true;
}

/* The reads come first, as one behind a write would wait for the disk. */
static bool ask(struct sync *sync, bool blocks)
{
    struct mirror *mirror = sync->mirror;
    hotshelf *server = mirror->server;
    const hotshelf_value read[] = {typed_word("change"),
                                   typed_word("AFTER"),
                                   hotshelf_arg_integer(sync_progress(sync)->read_id),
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
            (result = hotshelf_send(
                 server, "EVENTS.ACK",
                 DATABASE_VALUES(read[0], mirror_consumer(mirror),
                                 hotshelf_arg_integer(sync_progress(sync)->acked_id)))) == 0;
    return server_check(mirror, result ? result : hotshelf_flush(server));
}

static bool receive(struct sync *sync, const hotshelf_value **reply)
{
    sync->awaited--;
    return check_known(sync->mirror, hotshelf_receive(sync->mirror->server, reply));
}

/* What one turn of each shard has brought. */
struct turns {
    int64_t changes, lag, time_ms;
    bool has_new_ids, is_behind;
};

static void note_info(struct mirror *mirror, const struct server_info *info, struct turns *turns)
{
    struct mirror_state *state = &mirror->state;
    turns->has_new_ids |= info->last_grant > state->last_grant ||
                          info->last_ticket > state->last_ticket ||
                          info->last_event > state->last_event;
    state->last_grant = MAX(state->last_grant, info->last_grant);
    state->last_ticket = MAX(state->last_ticket, info->last_ticket);
    state->last_event = MAX(state->last_event, info->last_event);
    turns->time_ms = MAX(turns->time_ms, info->time_ms);
    turns->lag += MAX(info->position - mirror->shard->at.change_id, 0);
    turns->is_behind |= !mirror->shard->is_caught_up;
    merging_note_position(mirror, info->position);
}

/* Takes in one reply's events, of which a shard that is held is not asked for any. */
static bool take_turn(struct sync *sync, bool blocks, struct turns *turns)
{
    struct mirror *mirror = sync->mirror;
    struct progress *progress = sync_progress(sync);
    const hotshelf_value *reply;
    struct server_info info;
    mirror->shard->is_caught_up = false;
    if (merging_is_held(mirror, mirror->shard) || (sync->holds_gaps && mirror->shard->at.has_gap)) {
        if (!server_read_info(mirror, &info))
            return false;
        note_info(mirror, &info, turns);
        return true;
    }
    if (!sync_meet_shard(sync) || (sync->awaited == 0 && !ask(sync, blocks)) ||
        !receive(sync, &reply))
        return false;
    size_t count = reply->list.count;
    size_t taken;
    if (!follower_apply(&progress->copier, reply->list, &progress->read_id, &taken) ||
        !receive(sync, &reply) || !server_take_info(mirror, reply, &info))
        return false;
    turns->changes += (int64_t)taken;
    mirror->shard->is_caught_up = count < READ_COUNT && taken == count;
    note_info(mirror, &info, turns);
    return receive(sync, &reply);
}

static bool take_turns(struct sync *sync, bool blocks, struct turns *turns)
{
    struct mirror *mirror = sync->mirror;
    struct shard_link *chosen = mirror->shard;
    bool must_know_all = mirror->catalog->hold.kind == HOLD_FOR_ALL;
    if (!shards_refresh(mirror, must_know_all ? 0 : MAP_AGE_MAX_MS))
        return false;
    FOR_EACH_SHARD (mirror, shard) {
        if (!take_turn(sync, blocks && !mirror->is_sharded, turns))
            return false;
    }
    mirror_choose(mirror, chosen);
    return true;
}

/* With `looks_ahead`, a lone server makes its next reply while SQL writes this one. */
bool sync_follow(struct sync *sync, bool blocks, bool looks_ahead)
{
    struct mirror *mirror = sync->mirror;
    struct turns turns = {0};
    if (!take_turns(sync, blocks, &turns))
        return false;
    sync->is_caught_up = !turns.is_behind;
    bool has_all = sync->is_caught_up && mirror->state.tables_copied == COPY_STEPS;
    if (has_all)
        mirror->state.caught_up_ms = MAX(turns.time_ms, 1);
    sync->figures.lag = turns.lag;
    bool must_commit = turns.changes > 0 || turns.has_new_ids || mirror->is_in_transaction ||
                       time_steady_ms() - sync->committed_ms >= HEARTBEAT_MS;
    if ((turns.is_behind && looks_ahead && !mirror->is_sharded && !ask(sync, false)) ||
        (must_commit && !sync_commit(sync)) || !merging_check_holds(mirror))
        return false;
    sync->figures.changes += turns.changes;
    sync_note_behind(sync, !has_all);
    if (turns.changes > 0 || !turns.is_behind)
        trouble_end(&sync->trouble);
    if (mirror->is_sharded && turns.changes == 0 && (blocks || turns.is_behind))
        poll(NULL, 0, IDLE_POLL_MS);
    return true;
}
