/*
 * The cache lines that a round of probes has asked for. A processor may drop a prefetch, and some
 * drop most of a burst. So once the round is over, a loop that does nothing else loads every line
 * for real, which is never dropped, and has as many of them on their way as the processor allows.
 */
#pragma once

#include "shm/segment/layout.h"

#define PREFETCH_QUEUE_RUNS 256

struct prefetch_queue {
    size_t count;
    struct prefetch_run {
        const uint8_t *line, *end;
    } runs[PREFETCH_QUEUE_RUNS];
};

static inline void prefetch_queue_drain(struct prefetch_queue *queue)
{
    for (size_t i = 0, count = queue->count; i < count; i++) {
        struct prefetch_run run = queue->runs[i];
        do
            (void)*(const volatile uint8_t *)run.line;
        while ((run.line += SHM_LINE) < run.end);
    }
    queue->count = 0;
}

/* Starts loading lines of the segment. If the queue is full, they are only prefetched. */
ALWAYS_INLINE void prefetch_queue_add(struct prefetch_queue *queue, const uint8_t *line,
                                      const uint8_t *end)
{
    queue->runs[queue->count % PREFETCH_QUEUE_RUNS] = (struct prefetch_run){line, end};
    queue->count += queue->count < PREFETCH_QUEUE_RUNS;
    do
        __builtin_prefetch(line, 0, 2); /* to the second level, whose queue is the longer */
    while ((line += SHM_LINE) < end);
}
