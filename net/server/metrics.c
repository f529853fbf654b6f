#include "net/server/metrics.h"

#include "engine/runtime/engine_stats.h"
#include "net/io/time.h"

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

void metrics_time(struct metrics *metrics, struct reply_timing *timing, int64_t now_ns)
{
    for (size_t i = 0; i < LATENCIES; i++) {
        if (timing->counts[i] > 0)
            histogram_add(&metrics->latencies[i], now_ns - timing->since_ns, timing->counts[i]);
        timing->counts[i] = 0;
    }
}

void metrics_measure_engine(struct metrics *metrics, struct engine *engine)
{
    struct engine_stats stats = engine_stats(engine);
    struct checkpoint_status checkpoints = engine_checkpoints(engine);
    memcpy(metrics->reconciles, stats.reconciles, sizeof metrics->reconciles);
    metrics->used_bytes = (int64_t)stats.used_bytes;
    metrics->capacity_bytes = (int64_t)stats.capacity_bytes;
    metrics->backed_bytes = (int64_t)stats.backed_bytes;
    metrics->available_bytes = (int64_t)stats.available_bytes;
    metrics->fragmented_bytes = (int64_t)stats.fragmented_bytes;
    metrics->defrag_passes = (int64_t)stats.defrag_passes;
    metrics->log_bytes = (int64_t)stats.log_bytes;
    metrics->checkpoint_bytes = (int64_t)checkpoints.size;
    metrics->checkpoint_failed = checkpoints.last_good_run != checkpoints.runs;
    metrics->timer_lag_ms = engine_task_lag_ms(engine);
    metrics->time_ms = engine_now_ms(engine);
    memcpy(metrics->boards, stats.board_meters, sizeof metrics->boards);
    memcpy(metrics->kinds, engine_kind_meters(engine), sizeof metrics->kinds);
    metrics->claims = *stats.claim_meters;
    struct purge_status purge = engine_purge(engine);
    metrics->erasures = (int64_t)purge.erasures;
    metrics->purge_age_ms = purge.running_ms == UNSET ? 0 : purge.running_ms;
}
