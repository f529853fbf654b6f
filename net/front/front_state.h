/* What is inside a front thread, and what it shares with the writer. */
#pragma once

#include "engine/command/command_table.h"
#include "net/front/messages.h"
#include "net/io/histogram.h"
#include "net/io/loop.h"
#include "net/io/queue.h"
#include "shm/segment/segment.h"

/* The writer stores these seldom, and every front thread reads them for each group of reads. */
struct front_shared {
    const struct command_table *table;
    const struct segment *segment; /* may be followed only under `reading`, with a permit */
    const struct loop *writer_loop;
    _Atomic uint64_t generation; /* raising it ends every permit */
    _Atomic int64_t slow_ns;     /* a read that takes so long is for the writer to run, and log */
    _Atomic int64_t held_ms;     /* reads see no later time than this */
};

/* Of the reads that a front thread has answered. Only it writes these, and the writer sums them. */
struct read_counts {
    _Atomic uint64_t commands[TABLE_GROUPS][TABLE_GROUP_ROWS];
    _Atomic uint64_t outcomes[STATUSES];
    _Atomic uint64_t latencies[HISTOGRAM_BOUNDS + 1], latency_sum_us;
};

static inline void count_up(_Atomic uint64_t *count, uint64_t more)
{
    atomic_store_explicit(count, atomic_load_explicit(count, memory_order_relaxed) + more,
                          memory_order_relaxed);
}

/* The connections whose TLS handshake is not over. */
struct handshakes {
    struct queue all;     /* oldest first */
    struct queue begun;   /* those for which OpenSSL holds memory; oldest first */
    struct queue waiting; /* have input for a step. Those that have begun come first */
    uint32_t begun_count;
    int64_t rest_until_ns;
};

// NOLINTNEXTLINE(clang-analyzer-optin.performance.Padding): it keeps threads off each other's lines
struct front {
    /* The writer uses these too. */
    const struct front_shared *shared;
    struct thread_ring *inbox;
    pthread_mutex_t reading;
    alignas(SHM_LINE) struct doorbell doorbell;
    alignas(SHM_LINE) struct read_counts counts;

    alignas(SHM_LINE) struct outbox outbox;
    enum { FRONT_RUNNING, FRONT_FROZEN, FRONT_STOPPED } state;
    struct loop *loop;
    struct front_reads *reads;
    int64_t now_ms;    /* on the steady clock, at the start of this turn */
    int64_t served_ms; /* when it last had input or output for an established connection */
    struct handshakes handshakes;

    /* All its connections, and then those that: */
    struct queue connections;
    struct queue ready;      /* have input to answer or forward */
    struct queue dirty;      /* may have something to send, or to tell the writer */
    struct queue holding;    /* have unsent output that the writer has not heard of; oldest first */
    struct queue backlogged; /* have reads that wait for the client to take replies; oldest first */
};
