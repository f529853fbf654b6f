#include "net/server/metrics.h"

#include "engine/runtime/replica.h"
#include "net/io/time.h"
#include "net/server/server.h"
#include "shm/segment/stats_page.h"

#define US_NS INT64_C(1000)

const int64_t histogram_bounds_ns[HISTOGRAM_BOUNDS] = {
    10 * US_NS,  25 * US_NS,   50 * US_NS,  100 * US_NS,  250 * US_NS,  500 * US_NS,
    MS_NS,       2500 * US_NS, 5 * MS_NS,   10 * MS_NS,   25 * MS_NS,   50 * MS_NS,
    100 * MS_NS, 250 * MS_NS,  500 * MS_NS, 1000 * MS_NS, 2500 * MS_NS, 5000 * MS_NS,
};

void histogram_add(struct histogram *histogram, int64_t duration_ns, uint64_t count)
{
    size_t bucket = 0;
    while (bucket < HISTOGRAM_BOUNDS && duration_ns > histogram_bounds_ns[bucket])
        bucket++;
    histogram->counts[bucket] += count;
    histogram->sum_us += ((uint64_t)duration_ns * count + US_NS / 2) / US_NS;
}

uint64_t metrics_refused(const struct metrics *metrics)
{
    uint64_t count = 0;
    for (size_t status = HOTSHELF_ERR; status < STATUSES; status++)
        count += metrics->outcomes[status];
    return count;
}

uint64_t metrics_answered(const struct metrics *metrics)
{
    return metrics->outcomes[HOTSHELF_OK] + metrics_refused(metrics);
}

void metrics_time(struct metrics *metrics, struct timing *timing, int64_t now_ns)
{
    for (size_t i = 0; i < LATENCIES; i++) {
        if (timing->counts[i] > 0)
            histogram_add(&metrics->latencies[i], now_ns - timing->since_ns, timing->counts[i]);
        timing->counts[i] = 0;
    }
}

static void take_followers(struct metrics *metrics, const struct server *server)
{
    const struct follower *each = server->replication.followers.each;
    uint64_t synced = engine_log_synced(server->engine)->last.number;
    metrics->follower_count = 0;
    for (const struct follower *follower = each; follower < each + WIRE_FOLLOWERS_MAX; follower++)
        if (metrics->leads && follower->node)
            metrics->followers[metrics->follower_count++] = (struct follower_metrics){
                follower->address, follower->synced > 0 && follower_is_healthy(server, follower),
                .node = follower->node, .lag_batches = synced - MIN(follower->synced, synced)};
}

static void take_replication(struct metrics *metrics, const struct server *server)
{
    const struct replication *replication = &server->replication;
    const struct engine *engine = server->engine;
    metrics->leads = replication_leads(server);
    metrics->takes_writes =
        metrics->leads && engine_takes_writes(engine) && !engine_is_in_doubt(engine);
    metrics->epoch = (int64_t)replication_epoch_seen(server);
    metrics->position = (int64_t)engine_shown(engine);
    metrics->link_up = metrics->leads ? UNSET : replication->upstream.stage == UPSTREAM_FLOWING;
    metrics->lag_ms = !metrics->leads && replication->fresh_ms > SHM_NEVER_FRESH_MS
                          ? MAX(server->now_ms - replication->fresh_ms, 0)
                          : UNSET;
    metrics->can_fail_over = metrics->leads && server->options.replication.mailbox
                                 ? replication->membership.news.record.follower != 0
                                 : UNSET;
    metrics->etcd_alarm =
        server->options.replication.mailbox ? replication->membership.news.alarm[0] != 0 : UNSET;
    metrics->stale = !staleness_is_within(server, 0);
    take_followers(metrics, server);
}

void metrics_post(struct server *server)
{
    struct metrics *metrics = &server->metrics;
    struct engine *engine = server->engine;
    struct engine_stats stats = engine_stats(engine);
    struct checkpoint_status checkpoints = engine_checkpoints(engine);
    metrics->format = METRICS_FORMAT;
    metrics->posted_ms = server->now_ms;
    memcpy(metrics->reconciles, stats.reconciles, sizeof metrics->reconciles);
    metrics->connections = server->connections;
    metrics->connections_max = server->connections_max;
    metrics->connections_refused = (int64_t)server->connections_refused;
    metrics->client_bytes = (int64_t)server->client_bytes;
    metrics->used_bytes = (int64_t)stats.used_bytes;
    metrics->capacity_bytes = (int64_t)stats.capacity_bytes;
    metrics->backed_bytes = (int64_t)stats.backed_bytes;
    metrics->log_bytes = (int64_t)stats.log_bytes;
    metrics->checkpoint_bytes = (int64_t)checkpoints.size;
    metrics->checkpoint_failed = checkpoints.last_good_run != checkpoints.runs;
    metrics->timer_lag_ms = engine_task_lag_ms(engine);
    metrics->sync_age_ms =
        engine_is_syncing(engine) ? MAX(server->now_ms - server->sync_since_ns / MS_NS, 0) : 0;
    metrics->clock_step_seconds = server->clock.step_ms / SECOND_MS;
    take_replication(metrics, server);
    stats_page_post(&engine_segment(engine)->header->stats_page, metrics, sizeof *metrics);
}
