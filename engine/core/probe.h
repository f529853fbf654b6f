/*
 * Prefetching for a group of requests or facts. A dependent cache miss costs as much as twenty
 * independent ones, so each request's lookups are first walked by a probe, one miss per step, all
 * probes in turn. The handlers then find their memory in the cache. A probe decides nothing.
 */
#pragma once

#include "engine/core/state.h"
#include "shm/containers/tree.h"

#define PROBES_MAX 32
#define PROBE_TREES 4

struct probe;

/*
 * Adds the descents that a change will make. `key` is the member's, or null for an absent member.
 */
typedef void probe_plan(struct probe *probe, struct view *view, const struct tree_key *key);

struct probe {
    const struct request *request; /* or, in recovery, */
    const void *fact;
    /* Starts the next loads. Returns false when there are no more. */
    bool (*step)(struct probe *probe, struct view *view);
    struct index_probe index, list;

    /* For ranking_probe(). */
    const struct ranking *ranking;
    struct bytes member;
    probe_plan *plan;
    const void *subject; /* for `plan` */
    uint32_t tree_count;
    struct tree_probe trees[PROBE_TREES];
};

static inline void probe_tree(struct probe *probe, const struct tree *tree, struct tree_key key)
{
    tree_probe_start(&probe->trees[probe->tree_count++], tree, key);
}

/* Steps up to PROBES_MAX probes to their ends. One with no `step` is passed over. */
void probe_run(struct view *view, struct probe *probes, size_t count);

/* A step of `probe->list`, which loads the start of the packed list that it finds. */
bool probe_step_to_packed_list(struct probe *probe, struct view *view);

/* Sets a probe going for the start of a name's packed list. */
void probe_packed_list(struct probe *probe, struct view *view, const struct packed_lists *lists,
                       struct bytes name);
