/*
 * Lazy freeing, as in Redis. Dropping a structure of any size is one write: its owner forgets it,
 * and queues it to be freed a node at a time. Nothing in it is edited on the way, so older views
 * still read it whole. The queue is in the writer's private memory and is no part of the state; a
 * savepoint rolls it back too.
 */
#pragma once

#include "shm/containers/index.h"
#include "shm/containers/tree.h"

/* Frees a record, and frees or queues what that owns. heap_free() is one. */
typedef void lazy_free_disposer(struct heap *heap, shm_ref record);

/* With no disposer, only the structure goes, and its records are never looked at. */
void lazy_free_tree(struct heap *heap, const struct tree *tree, lazy_free_disposer *dispose);
void lazy_free_index(struct heap *heap, const struct index *index, lazy_free_disposer *dispose);

static inline bool lazy_free_pending(const struct heap *heap)
{
    return heap->lazy_free.size > 0;
}

/* Frees about `objects` of them, outside any savepoint. Fails as heap_reserve() does. */
int lazy_free_some(struct heap *heap, uint64_t objects);

/* The same between turns. Under a snapshot it frees an eighth, as each is copied before it goes. */
void lazy_free_slice(struct heap *heap, uint64_t objects);
