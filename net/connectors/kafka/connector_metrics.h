/* A connector's figures, for Prometheus. */
#pragma once

#include "net/toolkit/metrics_endpoint.h"

#include <glib.h>
#include <stdatomic.h>

enum connector_count {
    COUNT_APPLIED,  /* messages */
    COUNT_UNMAPPED, /* that became no command */
    COUNT_IGNORED,
    COUNT_DEAD,
    COUNT_RESENT, /* changes */
    COUNT_SENT,   /* events */
    COUNT_KAFKA_ERRORS,
    COUNT_SERVER_ERRORS,
    CONNECTOR_COUNTS,
};

struct connector_lag {
    char *partition;
    int64_t messages;
};

struct connector_metrics {
    const char *name;
    bool is_inbound;
    _Atomic int64_t counts[CONNECTOR_COUNTS];
    _Atomic int64_t letters;
    _Atomic int64_t waiting_since_ms; /* work has been waiting with no progress; or zero */
    _Atomic int64_t
        partition_waiting_since_ms; /* the same for the partition that has waited longest */

    GMutex mutex; /* for `lags` */
    GArray *lags;
    struct metrics_endpoint endpoint;
};

static inline void connector_count(struct connector_metrics *metrics, enum connector_count which,
                                   size_t more)
{
    atomic_fetch_add_explicit(&metrics->counts[which], (int64_t)more, memory_order_relaxed);
}

/* Says whether there is work to do, and whether some has just been done. */
void connector_metrics_note_work(struct connector_metrics *metrics, bool has_work, bool has_moved);

/* An empty array of struct connector_lag, which owns their names; and its replacing the last. */
GArray *connector_lags_new(void);
void connector_metrics_set_lags(struct connector_metrics *metrics, GArray *lags);

/* Exits if it cannot listen. */
void connector_metrics_serve(struct connector_metrics *metrics);
void connector_metrics_close(struct connector_metrics *metrics);
