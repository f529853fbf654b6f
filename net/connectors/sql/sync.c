/*
 * `hotshelf sql sync`. The mirror registers, scans each table, and then applies every change since
 * it registered. A row image may be older than what the scan found, but then a newer one follows
 * it.
 */
#include "net/connectors/sql/syncing.h"
#include "net/io/time.h"
#include "net/toolkit/process.h"

#include <poll.h>

#define STANDBY_MS (15 * SECOND_MS) /* for which another connector must commit nothing */
#define STANDBY_POLL_MS 100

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

static bool copy_stale(struct sync *sync)
{
    FOR_EACH_SHARD (sync->mirror, shard) {
        if (!copier_copy_stale(&sync_progress(sync)->copier, sync->options.is_once))
            return false;
    }
    return sync_commit(sync);
}

static bool has_due_copies(struct sync *sync)
{
    bool has_due = false;
    FOR_EACH_SHARD (sync->mirror, shard) {
        has_due |= copier_has_due(&sync_progress(sync)->copier);
    }
    return has_due;
}

static bool set_targets(struct sync *sync)
{
    FOR_EACH_SHARD (sync->mirror, shard) {
        struct server_info info;
        if (!server_read_info(sync->mirror, &info))
            return false;
        sync_progress(sync)->target_id = info.position;
    }
    return true;
}

static bool has_reached_targets(struct sync *sync, bool must_be_settled)
{
    bool has_reached = true;
    FOR_EACH_SHARD (sync->mirror, shard) {
        const struct progress *progress = sync_progress(sync);
        has_reached &=
            (must_be_settled ? progress->acked_id : progress->read_id) >= progress->target_id ||
            (sync->holds_gaps && shard->at.has_gap);
    }
    return has_reached;
}

/*
 * A change from before a gap may have no newer one after it, so it must not come after the scans.
 * The shards without a gap go first, as far as they can: the notice that would have held a moved
 * key's later changes may have been lost in the gap.
 */
static bool read_past_gaps(struct sync *sync)
{
    struct mirror *mirror = sync->mirror;
    bool has_gap = false;
    for (size_t i = 0; i < SHARDS_MAX; i++)
        has_gap |= mirror->shards[i].at.has_gap != 0;
    if (!has_gap)
        return true;
    if (!set_targets(sync))
        return false;
    for (sync->holds_gaps = true; sync->holds_gaps || !has_reached_targets(sync, false);) {
        int64_t changes = sync->figures.changes;
        if (!sync_goes_on(sync) || !sync_follow(sync, false, false))
            return false;
        sync->holds_gaps &= sync->figures.changes > changes && !has_reached_targets(sync, false);
    }
    for (size_t i = 0; i < SHARDS_MAX; i++)
        mirror->shards[i].at.has_gap = false;
    return sync_begin_scans(sync);
}

/* Reads on from the last acknowledged change, as the notices after it are only in memory. */
static bool start(struct sync *sync)
{
    struct mirror *mirror = sync->mirror;
    struct mirror_state *state = &mirror->state;
    for (const hotshelf_value *reply; sync->awaited > 0; sync->awaited--)
        hotshelf_receive(mirror->server, &reply);
    mirror_roll_back(mirror);
    if (!mirror_open(mirror) || !shards_open(mirror) ||
        ((state->consumer_size == 0 || sync->options.recopies) && !sync_begin_copy(sync)))
        return false;
    state->copying_rows = 0;
    for (size_t i = 0; i < SHARDS_MAX; i++) {
        copier_clear(&sync->shards[i].copier);
        sync->shards[i].read_id = sync->shards[i].acked_id = mirror->shards[i].at.settled_id;
    }
    sync->is_caught_up = sync->holds_gaps = false;
    if (!sync_acknowledge(sync) || !read_past_gaps(sync))
        return false;
    while (state->tables_copied < MIRROR_PERIODS)
        if (!sync_copy_table(sync))
            return false;
    return true;
}

static bool count_expiring(const struct table *table, const hotshelf_value *row, void *count)
{
    *(int64_t *)count += COLUMN(table, row, "expiring_at")->type != HOTSHELF_NULL;
    return true;
}

/* Each shard works through a COUPON.EXPIRE by itself, and then has totals to report. */
static bool await_shards(struct sync *sync)
{
    struct mirror *mirror = sync->mirror;
    if (!shards_await_catalog(mirror))
        return false;
    for (int64_t expiring = mirror->is_sharded; expiring > 0;) {
        expiring = 0;
        FOR_EACH_SHARD (mirror, shard) {
            struct paging scan = server_scan(mirror, MIRROR_COUPONS, count_expiring, &expiring);
            if (!server_page(&scan))
                return false;
        }
        if (expiring > 0 && !(sync_goes_on(sync) && sync_follow(sync, true, false)))
            return false;
    }
    return shards_await_reports(mirror);
}

/* Done once it has all that there was after its round, and no COUPON.EXPIRE is at work. */
static bool finish_once(struct sync *sync)
{
    struct mirror *mirror = sync->mirror;
    if (!await_shards(sync) || !set_targets(sync))
        return false;
    for (int64_t expiring = 0; sync_goes_on(sync);) {
        if (!sync_follow(sync, expiring > 0, false) || !copy_stale(sync))
            return false;
        expiring = 0;
        if (!table_read(&mirror->database, &tables[MIRROR_COUPONS], ALL_ROWS(EXPIRING_COUPONS),
                        count_expiring, &expiring))
            return false;
        if (has_reached_targets(sync, true) && expiring == 0)
            return sync_acknowledge(sync);
    }
    return false;
}

static bool run(struct sync *sync)
{
    if (!start(sync) || !set_targets(sync))
        return false;
    while (!*sync->stopping) {
        /* A backlog goes first, unless it is only what has come since. */
        bool has_backlog = !has_reached_targets(sync, false);
        bool is_round_due = !has_backlog && time_steady_ms() >= sync->next_round_ms;
        bool has_due = !has_backlog && has_due_copies(sync);
        bool has_other_work = is_round_due || has_due;
        if (!sync_follow(sync, sync->is_caught_up && !has_other_work, !has_other_work))
            return false;
        if ((has_due && !copy_stale(sync)) || (is_round_due && !sync_copy_round(sync)))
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
    sync_note_behind(sync, false);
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
    sync_note_behind(sync, true);
    trouble_note(&sync->trouble, mirror->database.failure.text);
    return true;
}

int sql_sync(struct mirror *mirror, const struct sync_options *options)
{
    struct sync sync = {mirror, *options, .stopping = cli_catch_stop(),
                        .figures.place = mirror->database.place};
    for (size_t i = 0; i < SHARDS_MAX; i++)
        copier_init(&sync.shards[i].copier, mirror);
    sync_note_behind(&sync, true);
    sync.options.metrics.put = put_figures;
    sync.options.metrics.context = &sync.figures;
    metrics_endpoint_open(&sync.options.metrics);
    bool is_done;
    while (!(is_done = run(&sync)) && prepare_to_retry(&sync))
        continue;
    metrics_endpoint_close(&sync.options.metrics);
    for (size_t i = 0; i < SHARDS_MAX; i++)
        copier_free(&sync.shards[i].copier);
    if (options->is_once && *sync.stopping)
        return cli_error(CLI_FAILED, "it was told to stop before the mirror had caught up");
    return is_done || (*sync.stopping && !mirror->needs_person) ? CLI_OK : mirror_report(mirror);
}
