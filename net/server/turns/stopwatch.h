/*
 * Times requests, for the turn's budget and the slow log. Reading the exact clock after each would
 * cost a cheap request several percent. So that is done after each group, and after a request only
 * if the coarse clock, which is cheaper, has ticked. Even that is looked at only after a request
 * that shows signs of being costly, and after every few others. A long request always spans a tick,
 * and its lap includes whatever ran since the last reading: part of one group.
 */
#pragma once

#include "net/io/time.h"
#include "net/server/turns/slot.h"

/* The coarse clock ticks at least this often, on any kernel. */
#define COARSE_TICK_MAX_US 10000

struct stopwatch {
    int64_t exact_ns, coarse_ns; /* at the last reading */
    int64_t turn_ns;             /* what this turn's requests have taken */
    uint32_t exact_laps;         /* so many more are taken, tick or no tick */
};

/* Returns the time since the last lap. */
int64_t stopwatch_lap(struct stopwatch *stopwatch);

/* The coarse clock is read only if `looks`. */
static inline bool stopwatch_is_lap_due(const struct stopwatch *stopwatch,
                                        const struct slowlog *slowlog, bool looks)
{
    /* Unsigned, so that a slow log that is switched off counts as one with a high threshold. */
    return stopwatch->exact_laps > 0 ||
           (uint64_t)slowlog->controls.slower_than_us < COARSE_TICK_MAX_US ||
           (looks && time_ns(CLOCK_MONOTONIC_COARSE) != stopwatch->coarse_ns);
}

/* Takes a lap for a request that has just been served, and logs that if it is slow. */
void stopwatch_time_request(struct stopwatch *stopwatch, struct slot *slot,
                            struct arena_memory *scratch);
