#include "net/server/metrics.h"

#include "engine/runtime/replica.h"
#include "engine/tasks/scheduler.h"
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

uint64_t vitals_refused(const struct vitals *vitals)
{
    uint64_t count = 0;
    for (size_t status = HOTSHELF_ERR; status < STATUSES; status++)
        count += vitals->outcomes[status];
    return count;
}

uint64_t vitals_answered(const struct vitals *vitals)
{
    return vitals->outcomes[HOTSHELF_OK] + vitals_refused(vitals);
}

void vitals_time(struct vitals *vitals, struct timing *timing, int64_t now_ns)
{
    for (size_t i = 0; i < LATENCIES; i++) {
        if (timing->counts[i] > 0)
            histogram_add(&vitals->latencies[i], now_ns - timing->since_ns, timing->counts[i]);
        timing->counts[i] = 0;
    }
}

static void take_followers(struct vitals *vitals, const struct server *server)
{
    const struct follower *each = server->replication.followers.each;
    uint64_t synced = server->engine.writer.log.synced.last.number;
    vitals->follower_count = 0;
    for (const struct follower *follower = each; follower < each + WIRE_FOLLOWERS_MAX; follower++)
        if (vitals->leads && follower->node)
            vitals->followers[vitals->follower_count++] = (struct follower_vitals){
                follower->address, follower->synced > 0 && follower_is_healthy(server, follower),
                .node = follower->node, .lag_batches = synced - MIN(follower->synced, synced)};
}

static void take_replication(struct vitals *vitals, const struct server *server)
{
    const struct replication *replication = &server->replication;
    const struct engine *engine = &server->engine;
    vitals->leads = replication_leads(server);
    vitals->takes_writes = vitals->leads && engine->takes_writes && !engine->in_doubt;
    vitals->epoch = (int64_t)replication_epoch_seen(server);
    vitals->position = (int64_t)engine_shown(engine);
    vitals->link_up = vitals->leads ? UNSET : replication->upstream.stage == UPSTREAM_FLOWING;
    vitals->lag_ms = !vitals->leads && replication->fresh_ms > SHM_NEVER_FRESH_MS
                         ? MAX(engine->steady_ms - replication->fresh_ms, 0)
                         : UNSET;
    vitals->can_fail_over = vitals->leads && server->options.replication.mailbox
                                ? replication->membership.news.record.follower != 0
                                : UNSET;
    vitals->etcd_alarm =
        server->options.replication.mailbox ? replication->membership.news.alarm[0] != 0 : UNSET;
    vitals->stale = !staleness_is_within(server, 0);
    take_followers(vitals, server);
}

void vitals_post(struct server *server)
{
    struct vitals *vitals = &server->vitals;
    struct engine *engine = &server->engine;
    struct writer *writer = &engine->writer;
    const struct checkpointer *checkpointer = &engine->checkpointer;
    const struct heap *heap = &writer->state.heap;
    vitals->format = VITALS_FORMAT;
    vitals->posted_ms = engine->steady_ms;
    memcpy(vitals->reconciles, writer->reconciles, sizeof vitals->reconciles);
    vitals->connections = server->connections;
    vitals->connections_max = server->connections_max;
    vitals->connections_refused = (int64_t)server->connections_refused;
    vitals->client_bytes = (int64_t)server->client_bytes;
    vitals->used_bytes = (int64_t)heap_used_bytes(heap);
    vitals->capacity_bytes = (int64_t)heap_capacity_bytes(heap);
    vitals->backed_bytes = (int64_t)heap_backed_bytes(heap);
    vitals->log_bytes = (int64_t)(writer->log.totals.bytes - checkpointer->saved.bytes);
    vitals->checkpoint_bytes = (int64_t)checkpointer->size;
    vitals->checkpoint_failed = checkpointer->last_good_run != checkpointer->runs;
    vitals->timer_lag_ms = engine->leads ? timers_lag_ms(writer, engine_now_ms(engine)) : 0;
    vitals->sync_age_ms =
        writer->log.writing ? MAX(engine->steady_ms - server->sync_since_ns / MS_NS, 0) : 0;
    vitals->clock_step_seconds = server->clock.step_ms / SECOND_MS;
    take_replication(vitals, server);
    bulletin_post(&heap->segment.header->bulletin, vitals, sizeof *vitals);
}
