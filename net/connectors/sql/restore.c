/* `hotshelf sql restore`. It reads one snapshot of the mirror, and changes nothing there. */
#include "engine/values/uint48.h"
#include "net/connectors/sql/actions.h"
#include "net/connectors/sql/restorer.h"

#include <inttypes.h>

/*
 * Beyond what the mirror knows, the old server may have given ids itself, and skipped 10^10 or so
 * at a few failovers. The time is added so that two servers restored from one mirror stay apart.
 */
#define ID_JUMP INT64_C(100000000000)
#define ID_JUMP_PER_MS 100
#define ID_JUMP_FOR_TIME_MAX INT64_C(1000000000000)

/* Todos */

static bool put_pause(struct restorer *restorer, const struct table *table,
                      const hotshelf_value *row)
{
    const hotshelf_value *paused = COLUMN(table, row, "paused");
    bool has_both = restorer_is(paused, "both");
    return (!(has_both || restorer_is(paused, "yes")) || SEND(restorer, "TODO.PAUSE", row[0])) &&
           (!(has_both || restorer_is(paused, "gate")) ||
            SEND(restorer, "TODO.PAUSE", row[0], typed_word("GATE")));
}

static bool put_kind(struct restorer *restorer, const hotshelf_value *row)
{
    const struct table *table = &tables[MIRROR_KINDS];
    if (restorer_is(row, "*"))
        return put_pause(restorer, table, row);
    SCOPED_ROW_LIST nodes = row_list_new(2);
    if (!table_read(&restorer->mirror->database, &tables[MIRROR_KIND_NODES],
                    CLAUSE(LIVE " AND nodes IS NOT NULL AND kind = ?", row[0]), row_list_take,
                    &nodes))
        return false;
    ADD(restorer, row[0]);
    restorer_add_options(restorer, table, row);
    if (nodes.count > 0)
        ADD(restorer, typed_word("NODES"), row_list_at(&nodes, 0)[1]);
    return restorer_send(restorer, "TODO.DEFINE") && put_pause(restorer, table, row);
}

static bool put_todo(const struct table *table, const hotshelf_value *row, void *restorer)
{
    ADD(restorer, row[0], row[1], row[2]);
    restorer_add_options(restorer, table, row);
    if (COLUMN(table, row, "due_at")->type == HOTSHELF_NULL)
        ADD(restorer, typed_word("DUE"), typed_word("-"));
    if (typed_integer(COLUMN(table, row, "escalated")) == 1)
        ADD(restorer, typed_word("ESCALATED"));
    return restorer_send(restorer, "TODO.PUT");
}

/* A dropped kind's todos stay for a moment. A list's order breaks its ties. */
static bool restore_todos(struct restorer *restorer)
{
    SCOPED_ROW_LIST kinds = row_list_new(tables[MIRROR_KINDS].width);
    bool is_well = restorer_read(restorer, MIRROR_KINDS, ALL_ROWS(LIVE), row_list_take, &kinds);
    for (size_t i = 0; i < kinds.count && is_well; i++)
        is_well = put_kind(restorer, row_list_at(&kinds, i));
    return is_well &&
           restorer_read(restorer, MIRROR_TODOS,
                         ALL_ROWS(LIVE " AND kind IN (SELECT kind FROM hotshelf_kinds " LIVE
                                       ") ORDER BY user_id, arrival"),
                         put_todo, restorer);
}

/* Sorted sets */

static bool put_member(const struct table *table, const hotshelf_value *row, void *restorer)
{
    hotshelf_value score = *COLUMN(table, row, "score");
    if (score.type == HOTSHELF_REAL && typed_integer(COLUMN(table, row, "is_infinite")) == 1)
        score = typed_word(score.real < 0 ? "-inf" : "inf");
    return SEND(restorer, "ZADD", row[0], score, row[1]);
}

static bool put_expiry(const struct table *table, const hotshelf_value *row, void *restorer)
{
    const hotshelf_value *expires = COLUMN(table, row, "expires_at");
    return expires->type == HOTSHELF_NULL || SEND(restorer, "PEXPIREAT", row[0], *expires);
}

static bool restore_sets(struct restorer *restorer)
{
    return restorer_read(restorer, TABLE_SORTED_SET_MEMBERS, ALL_ROWS(""), put_member, restorer) &&
           restorer_read(restorer, TABLE_SORTED_SETS, ALL_ROWS(""), put_expiry, restorer);
}

/* The whole */

static bool check_mirror(struct mirror *mirror, bool is_complete)
{
    const struct mirror_state *state = &mirror->state;
    SCOPED_ROW_LIST expiring = row_list_new(1);
    if (state->caught_up_ms == 0)
        return mirror_stop(mirror, "%s has never had a whole copy; run hotshelf sql sync --once",
                           mirror->database.place);
    if (!table_read(&mirror->database, &tables[MIRROR_COUPONS], ALL_ROWS(EXPIRING_COUPONS),
                    row_list_take, &expiring))
        return false;
    for (size_t i = 0; i < expiring.count; i++)
        cli_error(CLI_OK,
                  "the mirror has only part of a COUPON.EXPIRE of %s; send that again afterwards",
                  QUOTE(decoded_bytes(row_list_at(&expiring, i))));
    bool is_behind = state->tables_copied < COPY_STEPS || state->changed_ms > state->caught_up_ms ||
                     expiring.count > 0;
    for (size_t i = 0; i < SHARDS_MAX; i++)
        is_behind |= mirror->shards[i].at.settled_id < mirror->shards[i].at.change_id;
    return !is_complete || !is_behind ||
           mirror_stop(mirror,
                       "the mirror had not caught up when it was last written, so it is not "
                       "--complete");
}

/* A manual clock is set. A real one that is behind would take the data to be from the future. */
static bool check_clock(struct mirror *mirror, int64_t *now_ms)
{
    int64_t as_of_ms = MAX(mirror->state.changed_ms, mirror->state.caught_up_ms);
    struct server_info info;
    if (!server_read_info(mirror, &info))
        return false;
    *now_ms = info.time_ms;
    if (info.time_ms >= as_of_ms)
        return true;
    if (hotshelf_call(mirror->server, "CLOCK.SET", DATABASE_VALUES(hotshelf_arg_integer(as_of_ms)),
                      NULL) == 0)
        *now_ms = as_of_ms;
    return as_of_ms - *now_ms < 60 * SECOND_MS ||
           mirror_stop(mirror,
                       "the server's time is %s, and the mirror is from %s; correct the clock",
                       date_text(info.time_ms).text, date_text(as_of_ms).text);
}

static bool check_server(struct restorer *restorer)
{
    struct mirror *mirror = restorer->mirror;
    bool is_blank;
    if (!shards_open(mirror) || !shards_are_blank(mirror, &is_blank))
        return false;
    if (!is_blank)
        return mirror_stop(
            mirror, "the server has data; restore to one that was started on an empty directory");
    restorer->now_ms = UNSET;
    FOR_EACH_SHARD (mirror, shard) {
        int64_t now_ms;
        if (!check_clock(mirror, &now_ms))
            return false;
        restorer->now_ms = MIN(restorer->now_ms, now_ms);
    }
    return true;
}

static bool skip_ids(struct restorer *restorer)
{
    const struct mirror_state *state = &restorer->mirror->state;
    int64_t since_ms = MAX(restorer->now_ms - state->caught_up_ms, 0);
    int64_t jump = ID_JUMP + since_ms * ID_JUMP_PER_MS % ID_JUMP_FOR_TIME_MAX;
    if (!shards_refresh(restorer->mirror, 0))
        return false;
    FOR_EACH_SHARD (restorer->mirror, shard) {
        if (!SERVER_CALL(restorer->mirror, NULL, "MIRROR.RESTORED",
                         hotshelf_arg_integer(MIN(state->last_grant + jump, UINT48_MAX)),
                         hotshelf_arg_integer(MIN(state->last_ticket + jump, UINT48_MAX)),
                         hotshelf_arg_integer(state->last_event + jump)))
            return false;
    }
    return true;
}

static void print_summary(const struct restorer *restorer, bool has_resumed)
{
    const int64_t *counts = restorer->counts;
    printf("restored as of %s: todos %" PRId64 ", coupons %" PRId64 ", grants %" PRId64
           ", boards %" PRId64 ", periods %" PRId64 ", sorted sets %" PRId64 "\n",
           decoded_time(restorer->mirror->state.caught_up_ms).text, counts[MIRROR_TODOS],
           counts[MIRROR_COUPONS], counts[MIRROR_GRANTS], counts[MIRROR_BOARDS],
           counts[MIRROR_PERIODS], counts[TABLE_SORTED_SETS]);
    if (counts[MIRROR_COUPONS] > 0)
        puts(has_resumed ? "The mirror is complete, as you have said, so coupons are not paused "
                           "unless they were."
                         : "All coupons are paused, because the mirror may lack later claims, "
                           "whose stock would be "
                           "sold again.\nLower each stock by what may be missing, and then send "
                           "COUPON.RESUME.");
}

static bool load(struct restorer *restorer, bool is_complete)
{
    return restore_coupons(restorer) && restore_todos(restorer) && restore_boards(restorer) &&
           restore_sets(restorer) && restorer_drain(restorer) && skip_ids(restorer) &&
           (!is_complete || restorer->refused > 0 || restore_resume_coupons(restorer));
}

static int restore(struct restorer *restorer, bool is_complete)
{
    struct mirror *mirror = restorer->mirror;
    if (!mirror_open(mirror) || !database_begin(&mirror->database) || !mirror_load(mirror) ||
        !check_mirror(mirror, is_complete) || !check_server(restorer))
        return mirror_report(mirror);
    if (!load(restorer, is_complete))
        return cli_error(mirror_report(mirror),
                         "the server has only part of the data; start it on an empty "
                         "directory, and restore again");
    print_summary(restorer, is_complete && restorer->refused == 0);
    return restorer->refused > 0
               ? cli_error(CLI_FAILED, "rows that were not restored: %" PRId64, restorer->refused)
               : CLI_OK;
}

int sql_restore(struct mirror *mirror, bool is_complete)
{
    g_autofree struct restorer *restorer = g_new0(struct restorer, 1);
    restorer_init(restorer, mirror);
    int status = restore(restorer, is_complete);
    restorer_free(restorer);
    return status;
}
