/*
 * Dropping a structure of any size is one write: its owner forgets it, and puts it on the scrap
 * pile to be freed a node at a time. Nothing in it is edited on the way, so older views still read
 * it whole. The pile is the writer's own and no part of the state; a savepoint rolls it back too.
 */
#pragma once

#include "shm/containers/index.h"
#include "shm/containers/tree.h"

/* Frees a record, and frees or scraps what that owns. heap_free() is one. */
typedef void scrap_disposer(struct heap *heap, shm_ref record);

/* With no disposer, only the structure goes, and its records are never looked at. */
void scrap_tree(struct heap *heap, const struct tree *tree, scrap_disposer *dispose);
void scrap_index(struct heap *heap, const struct index *index, scrap_disposer *dispose);

static inline bool scrap_pending(const struct heap *heap)
{
    return heap->scrap.size > 0;
}

/* Frees about `objects` of them, outside any savepoint. Fails as heap_reserve() does. */
int scrap_clear(struct heap *heap, uint64_t objects);

/* As much of that as one turn may take. */
void scrap_clear_slice(struct heap *heap);
