/*
 * What has been looked up ahead for one request or fact. Lookups cost least when many are made side
 * by side, as their cache misses then overlap: see index_find_many() and tree_rank_many().
 *
 * While `view->lookups` points here, index_find() and tree_rank() answer from these if they can, so
 * their callers need not know of them. A result holds for the view that it was found in. In the
 * latest view it holds until a change that could affect it, which struct heap_changes counts. A
 * name is recognized by its address, so its bytes must stay as they are meanwhile.
 */
#pragma once

#include "shm/containers/index.h"
#include "shm/containers/tree.h"

#define LOOKUPS_NAMES 3

struct lookups {
    uint32_t name_count;
    struct name_lookup names[LOOKUPS_NAMES];
    struct rank_lookup rank; /* its item is zero if there is none */
};

static inline void lookups_clear(struct lookups *lookups)
{
    lookups->name_count = 0;
    lookups->rank.item = 0;
}

/* A version of the latest view, given one of its counts. It is no other view's position. */
static inline uint64_t lookups_version(const struct heap *heap, uint64_t changes)
{
    return ~(heap->changes.all + changes);
}
