/*
 * `hotshelf sql sync`. The mirror registers, scans each table, and then applies every change since
 * it registered. A row image may be older than what the scan found, but then a newer one follows
 * it.
 */
#include "net/connectors/sql/actions.h"
#include "net/connectors/sql/follower.h"
#include "net/connectors/sql/sorter.h"
#include "net/io/time.h"
#include "net/toolkit/process.h"
#include "net/toolkit/trouble.h"

#include <poll.h>
#include <stdatomic.h>

#define READ_COUNT 20000
#define BLOCK "500ms"
#define HEARTBEAT_MS (10 * SECOND_MS) /* how often an idle mirror notes that it is up to date */
#define STANDBY_MS (15 * SECOND_MS)   /* for which another connector must commit nothing */
#define STANDBY_POLL_MS 100
#define COPY_TURN_MS 200 /* after which the topic is followed again */
#define REST_FACTOR 10
#define PLACE_MAX 480
#define TAG_SIZE 8

struct figures {
    const char *place;
    _Atomic int64_t lag, changes, errors;
    _Atomic int64_t behind_since_ms; /* zero while it has caught up */
};

struct sync {
    struct mirror *mirror;
    struct sync_options options;
    struct copier copier;
    const volatile sig_atomic_t *stopping;
    struct figures figures;
    struct trouble trouble;

    int64_t read_id;  /* the last event that has been taken in */
    int64_t acked_id; /* `settled_id` as last committed */
    size_t awaited;   /* replies */
    int64_t committed_ms, turn_began_ms, next_round_ms;
    bool is_caught_up;
};

static void put_figures(struct exposition *page, void *context)
{
    struct figures *figures = context;
    const struct label *who = LABELS({"mirror", bytes_of(figures->place)});
    int64_t since_ms = figures->behind_since_ms;
    exposition_begin(page, "sql_lag_seconds", "For how long the mirror has not been up to date.");
    exposition_put(page, who, since_ms ? time_steady_ms() - since_ms : 0);
    exposition_begin(page, "sql_lag",
                     "Changes that the mirror lacked when the server was last asked.");
    exposition_put(page, who, figures->lag);
    exposition_begin(page, "sql_changes_total", "Changes that have been committed.");
    exposition_put(page, who, figures->changes);
    exposition_begin(page, "sql_errors_total", "Failures of the database or the server.");
    exposition_put(page, who, figures->errors);
}

static void note_behind(struct sync *sync, bool is_behind)
{
    if (!is_behind || !sync->figures.behind_since_ms)
        sync->figures.behind_since_ms = is_behind ? time_steady_ms() : 0;
}

/* Until the first copy is whole, the event that began it is not acknowledged: see board_rows.h. */
static bool commit(struct sync *sync)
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

/* Registering */

/* A consumer's name says where the database is, and has a random tag so that it is no other's. */
static char *name_prefix(const struct database *database)
{
    g_autofree char *host = database->dialect == DIALECT_SQLITE
                                ? g_strconcat(g_get_host_name(), " ", NULL)
                                : g_strdup("");
    g_autofree char *whole = g_strconcat(host, database->place, NULL);
    return g_strdup_printf("%.*s #", PLACE_MAX, whole);
}

static bool check_recopy(struct mirror *mirror)
{
    bool has_nothing = false;
    return server_is_blank(mirror, &has_nothing) &&
           (!has_nothing || mirror_stop(mirror, "the server has no data, so --recopy would mark "
                                                "everything as removed; did you mean restore?"));
}

/* The consumer that it had, and any that a first run left behind by being cut off. */
static bool forget_consumers(struct mirror *mirror, const char *prefix)
{
    const hotshelf_value *reply;
    if (!SERVER_CALL(mirror, &reply, "EVENTS.INFO", typed_word("change")))
        return false;
    SCOPED_ROW_LIST names = row_list_new(1);
    hotshelf_items consumers = hotshelf_field(reply, "consumers")->list;
    hotshelf_value own = mirror_consumer(mirror);
    for (size_t i = 0; i < consumers.count; i++) {
        struct bytes name = decoded_bytes(&consumers.items[2 * i]);
        if (bytes_equal(name, decoded_bytes(&own)) ||
            (name.size == strlen(prefix) + TAG_SIZE &&
             memcmp(name.data, prefix, strlen(prefix)) == 0))
            row_list_take(NULL, &consumers.items[2 * i], &names);
    }
    for (size_t i = 0; i < names.count; i++)
        if (!SERVER_CALL(mirror, NULL, "EVENTS.FORGET", typed_word("change"),
                         *row_list_at(&names, i)))
            return false;
    return true;
}

/* This holds the lock on the mirror's row, so two connectors cannot both register. */
static bool register_mirror(struct mirror *mirror)
{
    struct mirror_state *state = &mirror->state;
    g_autofree char *prefix = name_prefix(&mirror->database);
    g_autofree char *name = g_strdup_printf("%s%0*x", prefix, TAG_SIZE, g_random_int());
    const hotshelf_value *reply;
    if ((state->consumer_size > 0 && !check_recopy(mirror)) || !mirror_lock(mirror) ||
        !forget_consumers(mirror, prefix) ||
        !SERVER_CALL(mirror, &reply, "MIRROR.BEGIN", typed_word(name)))
        return false;
    state->consumer_size = typed_keep(&state->consumer, hotshelf_str(name)).size;
    state->change_id = reply->integer;
    state->settled_id = reply->integer - 1;
    return true;
}

static int send_ack(struct mirror *mirror, int64_t id)
{
    return hotshelf_call(
        mirror->server, "EVENTS.ACK",
        DATABASE_VALUES(typed_word("change"), mirror_consumer(mirror), hotshelf_arg_integer(id)),
        NULL);
}

/* A mirror that the server still knows keeps its place, so that it misses nothing that has left. */
static bool begin_copy(struct sync *sync)
{
    struct mirror *mirror = sync->mirror;
    bool is_known;
    struct server_info info;
    if (!server_knows_mirror(mirror, &is_known, &info))
        return false;
    bool is_own = is_known && send_ack(mirror, mirror->state.settled_id) !=
                                  HOTSHELF_NOT_FOUND; /* not another tenant's */
    if ((!is_own && !register_mirror(mirror)) || !mirror_lock(mirror))
        return false;
    mirror->accepts_loss_until_id = info.position;
    mirror->state.tables_copied = 0;
    for (const struct table *table = tables; table_is_followed(table); table++)
        if (!table_update(&mirror->database, table,
                          ALL_ROWS("SET change_id = 0 WHERE removed_at IS NULL")))
            return false;
    if (!table_delete(&mirror->database, &tables[TABLE_COPIES], ALL_ROWS("")) || !commit(sync))
        return false;
    sync->options.recopies = false;
    return true;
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

static bool acknowledge(struct sync *sync)
{
    return check_known(sync->mirror, send_ack(sync->mirror, sync->acked_id));
}

/* Following */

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
static bool follow(struct sync *sync, bool blocks, bool looks_ahead)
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
        (must_commit && !commit(sync)))
        return false;
    sync->figures.changes += (int64_t)count;
    note_behind(sync, !sync->is_caught_up || sync->mirror->state.tables_copied < COPY_STEPS);
    trouble_end(&sync->trouble);
    return true;
}

/* Copying */

static bool goes_on(struct sync *sync)
{
    return !*sync->stopping || mirror_fail(sync->mirror, "it was told to stop");
}

struct table_copy {
    struct sync *sync;
    struct sorter sorter;
};

static bool take_scanned(const struct table *table, const hotshelf_value *row, void *context)
{
    struct table_copy *copy = context;
    struct mirror *mirror = copy->sync->mirror;
    hotshelf_value whole[TABLE_WIDTH_MAX];
    follower_complete_row(mirror, table, row, mirror->state.change_id, whole);
    return sorter_add(&copy->sorter, whole);
}

/* A commit shows that it is at work. */
static bool beat(struct paging *scan)
{
    struct sync *sync = ((struct table_copy *)scan->context)->sync;
    return goes_on(sync) &&
           (time_steady_ms() - sync->committed_ms < HEARTBEAT_MS / 2 || commit(sync));
}

static bool take_sorted(const struct table *table, const hotshelf_value *row, void *context)
{
    struct sync *sync = context;
    return mirror_add(sync->mirror, table, row) &&
           (sync->mirror->unwritten < READ_COUNT / 2 || (goes_on(sync) && commit(sync)));
}

static bool copy_rows(struct table_copy *copy, enum mirror_table table)
{
    struct sync *sync = copy->sync;
    struct paging scan = server_scan(sync->mirror, table, take_scanned, copy);
    scan.after_page = beat;
    if (!server_page(&scan))
        return false;
    sync->mirror->state.copying_rows = copy->sorter.rows; /* sorting commits nothing */
    bool is_well = copy->sorter.rows < READ_COUNT || commit(sync);
    sync->mirror->state.copying_rows = 0;
    return is_well && sorter_drain(&copy->sorter, take_sorted, sync);
}

/* Whatever a scan has not found is no longer on the server. */
static bool copy_table(struct sync *sync, enum mirror_table table)
{
    struct mirror *mirror = sync->mirror;
    struct table_copy copy = {sync};
    sorter_init(&copy.sorter, mirror, &tables[table]);
    bool is_well = copy_rows(&copy, table);
    sorter_free(&copy.sorter);
    struct server_info info;
    if (!is_well || !server_read_info(mirror, &info) || !mirror_flush(mirror))
        return false;
    g_autoptr(GStringChunk) texts = g_string_chunk_new(64);
    hotshelf_value now = sql_value_of(SQL_TIME, hotshelf_arg_integer(info.time_ms), texts);
    mirror->state.tables_copied++;
    return table_update(
               &mirror->database, &tables[table],
               CLAUSE("SET removed_at = ? WHERE change_id = 0 AND removed_at IS NULL", now)) &&
           commit(sync);
}

static bool copy_collection(const struct collection *collection, void *context)
{
    struct sync *sync = context;
    bool is_put_off = true;
    while (is_put_off) {
        if (!goes_on(sync) || !copier_copy(&sync->copier, collection, &is_put_off))
            return false;
        if (!is_put_off && time_steady_ms() - sync->turn_began_ms < COPY_TURN_MS)
            break;
        if ((sync->mirror->is_in_transaction && !commit(sync)) || !follow(sync, false, false))
            return false;
        sync->turn_began_ms = time_steady_ms();
    }
    return true;
}

/* A set is deleted, and a period stays in the archive. */
static bool remove_collection(const struct collection *collection, void *context)
{
    struct sync *sync = context;
    struct mirror *mirror = sync->mirror;
    if (collection->kind == COLLECTION_SET)
        return copy_collection(collection, context);
    g_autoptr(GStringChunk) texts = g_string_chunk_new(64);
    struct server_info info;
    if (!server_read_info(mirror, &info))
        return false;
    /* One that has left since the copy began is the topic's to tell of, and may still have rows to
     * come. */
    while (sync->read_id < info.position)
        if (!goes_on(sync) || !follow(sync, false, false))
            return false;
    bool is_there = false;
    hotshelf_value now = sql_value_of(SQL_TIME, hotshelf_arg_integer(info.time_ms), texts);
    return collection_is_served(mirror, collection, &is_there) &&
           (is_there ||
            (collection_forget_digest(mirror, collection) &&
             table_update(
                 &mirror->database, &tables[MIRROR_PERIODS],
                 CLAUSE("SET removed_at = ? WHERE board = ? AND period = ? AND removed_at IS NULL",
                        now, collection->name, collection->period))));
}

/* Copies all collections the first time, and later those that change with no notice. */
static bool copy_round(struct sync *sync)
{
    struct mirror *mirror = sync->mirror;
    int64_t began_ms = sync->turn_began_ms = time_steady_ms();
    bool is_first = mirror->state.tables_copied < COPY_STEPS;
    if (!collections_visit(
            mirror, &(struct collection_tour){!is_first, copy_collection, remove_collection, sync}))
        return false;
    mirror->state.tables_copied = COPY_STEPS;
    int64_t took_ms = is_first ? 0 : time_steady_ms() - began_ms;
    sync->next_round_ms = time_steady_ms() + MAX(sync->options.interval_ms, REST_FACTOR * took_ms);
    return commit(sync);
}

static bool copy_stale(struct sync *sync)
{
    return copier_copy_stale(&sync->copier, sync->options.is_once) && commit(sync);
}

/* The whole */

/* Reads on from the last acknowledged change, as the notices after it are only in memory. */
static bool start(struct sync *sync)
{
    struct mirror *mirror = sync->mirror;
    struct mirror_state *state = &mirror->state;
    for (const hotshelf_value *reply; sync->awaited > 0; sync->awaited--)
        hotshelf_receive(mirror->server, &reply);
    mirror_roll_back(mirror);
    copier_clear(&sync->copier);
    if (!mirror_open(mirror) ||
        ((state->consumer_size == 0 || sync->options.recopies) && !begin_copy(sync)))
        return false;
    state->copying_rows = 0;
    sync->read_id = sync->acked_id = state->settled_id;
    sync->is_caught_up = false;
    if (!acknowledge(sync))
        return false;
    while (state->tables_copied < MIRROR_PERIODS)
        if (!copy_table(sync, (enum mirror_table)state->tables_copied))
            return false;
    return true;
}

static bool count_row(const struct table *table, const hotshelf_value *row, void *count)
{
    (void)table, (void)row;
    return ++*(int64_t *)count > 0;
}

/* It is done once it has all that there was after its round, and no COUPON.EXPIRE is still at work.
 */
static bool finish_once(struct sync *sync)
{
    struct mirror *mirror = sync->mirror;
    struct server_info info;
    if (!server_read_info(mirror, &info))
        return false;
    for (int64_t expiring = 0; goes_on(sync);) {
        if (!follow(sync, expiring > 0, false) || !copy_stale(sync))
            return false;
        expiring = 0;
        if (!table_read(&mirror->database, &tables[MIRROR_COUPONS],
                        ALL_ROWS("WHERE expiring_at IS NOT NULL AND removed_at IS NULL"), count_row,
                        &expiring))
            return false;
        if (sync->acked_id >= info.position && expiring == 0)
            return acknowledge(sync);
    }
    return false;
}

static bool run(struct sync *sync)
{
    struct mirror *mirror = sync->mirror;
    struct server_info first;
    if (!start(sync) || !server_read_info(mirror, &first))
        return false;
    while (!*sync->stopping) {
        /* A backlog goes first, unless it is only what has come since. */
        bool has_backlog = sync->read_id < first.position;
        bool is_round_due = !has_backlog && time_steady_ms() >= sync->next_round_ms;
        bool has_due = !has_backlog && copier_has_due(&sync->copier);
        bool has_other_work = is_round_due || has_due;
        if (!follow(sync, sync->is_caught_up && !has_other_work, !has_other_work))
            return false;
        if ((has_due && !copy_stale(sync)) || (is_round_due && !copy_round(sync)))
            return false;
        if (is_round_due && sync->options.is_once)
            return finish_once(sync);
    }
    return true;
}

/* Two that took turns would each make the other begin its scans again. */
static void stand_by(struct sync *sync)
{
    struct mirror *mirror = sync->mirror;
    cli_error(CLI_OK, "%s; standing by", mirror->database.failure.text);
    note_behind(sync, false);
    for (int64_t commits = -1, moved_ms = 0; !*sync->stopping && mirror_load(mirror);
         poll(NULL, 0, STANDBY_POLL_MS)) {
        if (mirror->state.commits != commits)
            moved_ms = time_steady_ms();
        commits = mirror->state.commits;
        if (time_steady_ms() - moved_ms > STANDBY_MS + mirror_busy_ms(mirror))
            break;
    }
}

/* After a failure. */
static bool prepare_to_retry(struct sync *sync)
{
    struct mirror *mirror = sync->mirror;
    bool is_overtaken = mirror->is_overtaken;
    mirror->is_overtaken = false;
    mirror_roll_back(mirror); /* so that it holds no lock while it waits */
    if (mirror->needs_person || *sync->stopping || (sync->options.is_once && !is_overtaken))
        return false;
    if (is_overtaken && !sync->options.is_once) {
        stand_by(sync);
        return !*sync->stopping;
    }
    sync->figures.errors++;
    note_behind(sync, true);
    trouble_note(&sync->trouble, mirror->database.failure.text);
    return true;
}

int sql_sync(struct mirror *mirror, const struct sync_options *options)
{
    struct sync sync = {mirror, *options, .stopping = cli_catch_stop(),
                        .figures.place = mirror->database.place};
    copier_init(&sync.copier, mirror);
    note_behind(&sync, true);
    sync.options.metrics.put = put_figures;
    sync.options.metrics.context = &sync.figures;
    metrics_endpoint_open(&sync.options.metrics);
    bool is_done;
    while (!(is_done = run(&sync)) && prepare_to_retry(&sync))
        continue;
    metrics_endpoint_close(&sync.options.metrics);
    copier_free(&sync.copier);
    if (options->is_once && *sync.stopping)
        return cli_error(CLI_FAILED, "it was told to stop before the mirror had caught up");
    return is_done || (*sync.stopping && !mirror->needs_person) ? CLI_OK : mirror_report(mirror);
}
