/*
 * Cooperative scheduling. Long work on the server's thread calls its pacer every so often, and the
 * server may then answer other clients' reads before the call returns. Those see only what is
 * published and change nothing, so the work finds all as it left it, and may call at any point.
 */
#pragma once

struct pacer {
    void (*yield)(struct pacer *pacer); /* costs a reading of the clock, unless others are due */
};

/* How many small items, of a microsecond or less, go between two calls. */
#define PACER_STRIDE 256

/* `pacer` is null where nobody waits for the work, as in an attached process. */
static inline void pacer_yield(struct pacer *pacer)
{
    if (pacer)
        pacer->yield(pacer);
}
