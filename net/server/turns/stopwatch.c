#include "net/server/turns/stopwatch.h"

int64_t stopwatch_lap(struct stopwatch *stopwatch)
{
    int64_t last_ns = stopwatch->exact_ns;
    stopwatch->coarse_ns = time_ns(CLOCK_MONOTONIC_COARSE);
    stopwatch->exact_ns = time_ns(CLOCK_MONOTONIC);
    stopwatch->exact_laps -= stopwatch->exact_laps > 0;
    return stopwatch->exact_ns - last_ns;
}

static void log_slow_request(struct slot *slot, int64_t duration_us, struct arena_memory *scratch)
{
    struct session *session = slot->session;
    slot_restore_frame(slot, scratch);
    const hotshelf_value *values = slot->frame.values;
    bool is_named = slot->frame.opcode == OPCODE_BY_NAME;
    struct slow_request request = {
        .command = slot->command,
        .name = is_named ? (struct bytes){values->bytes.data, values->bytes.size}
                         : bytes_of(slot->command->name),
        .arguments = values + is_named,
        .count = slot->frame.count - is_named,
        .duration_us = duration_us,
        .client_address = session->peer.text,
        .client_name = session_label(session, LABEL_NAME),
    };
    slowlog_add(&session->server->slowlog, &request);
}

/* A request that waits runs several times. It is logged once, with the longest of those runs. */
void stopwatch_time_request(struct stopwatch *stopwatch, struct slot *slot,
                            struct arena_memory *scratch)
{
    struct session *session = slot->session;
    const struct slowlog *slowlog = &session->server->slowlog;
    int64_t lap_ns = stopwatch_lap(stopwatch);
    stopwatch->turn_ns += lap_ns;
    session->longest_run_ns = MAX(session->longest_run_ns, lap_ns);
    if (session_waits(session))
        return;
    int64_t duration_us = session->longest_run_ns / US_NS;
    int64_t threshold_us = slowlog->controls.slower_than_us;
    session->longest_run_ns = 0;
    if (threshold_us < 0 || duration_us < threshold_us || slot->is_queued || slot_is_rejected(slot))
        return;
    log_slow_request(slot, duration_us, scratch);
    stopwatch->turn_ns += stopwatch_lap(stopwatch);
}
