/* Scans whole tables into the mirror, and copies collections in rounds. */
#include "net/connectors/sql/syncing.h"
#include "net/connectors/tables/sorter.h"
#include "net/io/time.h"

#define COPY_TURN_MS 200 /* after which the topic is followed again */
#define REST_FACTOR 10

struct table_copy {
    struct sync *sync;
    struct sorter sorter;
};

static bool take_scanned(const struct table *table, const hotshelf_value *row, void *context)
{
    struct table_copy *copy = context;
    struct mirror *mirror = copy->sync->mirror;
    if (!mirror_is_of_catalog((enum mirror_table)(table - tables)) && !server_covers(mirror, row))
        return true;
    hotshelf_value whole[TABLE_WIDTH_MAX];
    follower_complete_row(mirror, table, row, mirror->shard->at.change_id, whole);
    return sorter_add(&copy->sorter, whole);
}

/* A commit shows that it is at work. */
static bool beat(struct paging *scan)
{
    struct sync *sync = ((struct table_copy *)scan->context)->sync;
    return sync_goes_on(sync) &&
           (time_steady_ms() - sync->committed_ms < HEARTBEAT_MS / 2 || sync_commit(sync));
}

static bool take_sorted(const struct table *table, const hotshelf_value *row, void *context)
{
    struct sync *sync = context;
    return mirror_add(sync->mirror, table, row) &&
           (sync->mirror->unwritten < READ_COUNT / 2 || (sync_goes_on(sync) && sync_commit(sync)));
}

static bool copy_rows(struct table_copy *copy, enum mirror_table table)
{
    struct sync *sync = copy->sync;
    struct paging scan = server_scan(sync->mirror, table, take_scanned, copy);
    scan.after_page = beat;
    if (!server_page(&scan))
        return false;
    sync->mirror->state.copying_rows = copy->sorter.rows; /* sorting commits nothing */
    bool is_well = copy->sorter.rows < READ_COUNT || sync_commit(sync);
    sync->mirror->state.copying_rows = 0;
    return is_well && sorter_drain(&copy->sorter, take_sorted, sync);
}

static bool copy_from_shard(struct mirror *mirror, void *sync)
{
    enum mirror_table table = (enum mirror_table)mirror->state.tables_copied;
    struct table_copy copy = {sync};
    sorter_init(&copy.sorter, &mirror->database.failure, &tables[table]);
    bool is_well = sync_meet_shard(sync) && copy_rows(&copy, table);
    sorter_free(&copy.sorter);
    return is_well;
}

/*
 * Whatever a scan has not found is no longer on the server. A shard that lagged behind the catalog
 * could give rows of a coupon that was dropped before the mirror began.
 */
bool sync_copy_table(struct sync *sync)
{
    struct mirror *mirror = sync->mirror;
    enum mirror_table table = (enum mirror_table)mirror->state.tables_copied;
    struct server_info info;
    if (!shards_await_catalog(mirror) ||
        !shards_cover_table(mirror, table, copy_from_shard, sync) ||
        !server_read_info(mirror, &info) || !mirror_flush(mirror))
        return false;
    g_autoptr(GStringChunk) texts = g_string_chunk_new(64);
    hotshelf_value now = sql_value_of(SQL_TIME, hotshelf_arg_integer(info.time_ms), texts);
    mirror->state.tables_copied++;
    return table_update(
               &mirror->database, &tables[table],
               CLAUSE("SET removed_at = ? WHERE change_id = 0 AND removed_at IS NULL", now)) &&
           sync_commit(sync);
}

static bool copy_collection(const struct collection *collection, void *context)
{
    struct sync *sync = context;
    bool is_put_off = true;
    while (is_put_off) {
        if (!sync_goes_on(sync) ||
            !copier_copy(&sync_progress(sync)->copier, collection, &is_put_off))
            return false;
        if (!is_put_off && time_steady_ms() - sync->turn_began_ms < COPY_TURN_MS)
            break;
        if ((sync->mirror->is_in_transaction && !sync_commit(sync)) ||
            !sync_follow(sync, false, false))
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
    while (sync_progress(sync)->read_id < info.position)
        if (!sync_goes_on(sync) || !sync_follow(sync, false, false))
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
bool sync_copy_round(struct sync *sync)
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
    return sync_commit(sync);
}
