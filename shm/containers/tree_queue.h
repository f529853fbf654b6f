/*
 * Tree moves that are put off. A write needs no rank for its reply, so its move can wait in a
 * queue. The moves are then made together, in a few tight passes whose cache misses overlap.
 *
 * Nobody can tell. A tree's count and highest number change at once. Any use of its nodes first
 * makes the queued moves, and so does the heap before a batch is sealed: see struct heap_deferred.
 * The owner must call heap_settle() before it moves a struct tree, as lazy_free.h does before
 * freeing one. Where memory is short, moves are simply made at once.
 */
#pragma once

#include "shm/containers/tree.h"

/*
 * Comes before one or two calls of tree_move(), and before their item's tie is changed. Queued
 * moves compare ties, so they must not be made while an item has a new tie and an old place.
 */
void tree_prepare_moves(struct heap *heap);

/*
 * Moves an item, which has its new tie already. With a null `from`, it inserts the item. The tree
 * lies in an object already opened for writing.
 */
void tree_move(struct heap *heap, struct tree *tree, const struct tree_key *from,
               const struct tree_key *to, shm_ref item);
