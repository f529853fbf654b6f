/*
 * Prefetching for a window of requests. A dependent cache miss costs as much as twenty independent
 * ones, so each request's lookups are first walked by a probe, one miss per step, all probes in
 * turn. The handlers then find their memory in the cache. A probe decides nothing.
 */
#pragma once

#include "engine/state.h"
#include "shm/tree.h"

#define PROBE_WINDOW 32

struct probe {
    const struct request *request;
    /* Starts the next loads. Returns false when there are no more. */
    bool (*step)(struct probe *probe, struct view *view);
    struct index_probe index;

    /* For ranking_probe(). */
    const struct ranking *ranking;
    struct bytes member;
    int64_t (*aim)(const struct probe *probe, const int64_t *key);
    struct tree_probe from, to;
};

/* Warms the cache for up to PROBE_WINDOW requests. */
void probe_requests(struct state *state, const struct request *const *requests, size_t count);

/* Sets a probe going for the start of a name's shelf. */
void probe_shelf(struct probe *probe, struct view *view, const struct shelves *shelves,
                 struct bytes name);
