/*
 * The cache lines that a round of probes has asked for. A processor may drop a prefetch, and some
 * drop most of a burst. So once the round is over, a loop that does nothing else loads every line
 * for real, which is never dropped, and has as many of them on their way as the processor allows.
 */
#pragma once

#include "shm/layout.h"

#define WARMER_LINES 1024

struct warmer {
    size_t count;
    const uint8_t *lines[WARMER_LINES];
};

static inline void warmer_await(struct warmer *warmer)
{
    for (size_t i = 0, count = warmer->count; i < count; i++)
        (void)*(const volatile uint8_t *)warmer->lines[i];
    warmer->count = 0;
}

/* Starts loading up to an object's worth of bytes, which must be in the segment. */
static inline void warmer_ask(struct warmer *warmer, const uint8_t *start, const uint8_t *end)
{
    if (warmer->count > WARMER_LINES - SHM_OBJECT_MAX / SHM_LINE - 2)
        warmer_await(warmer);
    size_t count = warmer->count;
    for (const uint8_t *line = start - (uintptr_t)start % SHM_LINE; line < end; line += SHM_LINE) {
        __builtin_prefetch(line);
        warmer->lines[count++] = line;
    }
    warmer->count = count;
}
