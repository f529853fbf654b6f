/*
 * The cache lines that a round of probes has asked for. A processor may drop a prefetch, and some
 * drop most of a burst. So once the round is over, a loop that does nothing else loads every line
 * for real, which is never dropped, and has as many of them on their way as the processor allows.
 */
#pragma once

#include "shm/segment/layout.h"

#define WARMER_RUNS 256

struct warmer {
    size_t count;
    struct warmer_run {
        const uint8_t *line, *end;
    } runs[WARMER_RUNS];
};

static inline void warmer_await(struct warmer *warmer)
{
    for (size_t i = 0, count = warmer->count; i < count; i++) {
        struct warmer_run run = warmer->runs[i];
        do
            (void)*(const volatile uint8_t *)run.line;
        while ((run.line += SHM_LINE) < run.end);
    }
    warmer->count = 0;
}

/* Starts loading lines of the segment. One that finds no room here is left to luck. */
ALWAYS_INLINE void warmer_ask(struct warmer *warmer, const uint8_t *line, const uint8_t *end)
{
    warmer->runs[warmer->count % WARMER_RUNS] = (struct warmer_run){line, end};
    warmer->count += warmer->count < WARMER_RUNS;
    do
        __builtin_prefetch(line, 0, 2); /* to the second level, whose queue is the longer */
    while ((line += SHM_LINE) < end);
}
