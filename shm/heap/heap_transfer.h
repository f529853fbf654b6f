/*
 * Moves a heap to another process of the same build. Whatever a heap keeps outside its segment, and
 * cannot work out again, must be listed here.
 */
#pragma once

#include "shm/heap/heap.h"

/* With the slabs' tables and the blocks, this is the whole of a heap that is still loading. */
struct heap_summary {
    struct slabs slabs;
    uint64_t loosened_bytes, unfinished, objects_freed, freed_bytes;
    uint8_t hash_secret[SHM_SECRET_SIZE];
    shm_ref root;
};

/* Nothing may be queued for lazy freeing. */
struct heap_summary heap_summarize(struct heap *heap);

/*
 * Has a new heap forget its objects for the summary's. The caller then fills in the tables, and the
 * blocks, backing each extent first. False, with nothing changed, if they would not fit.
 */
bool heap_take_summary(struct heap *heap, const struct heap_summary *summary);

/*
 * For a heap whose segment can be kept, with all published, and no snapshot or lazy freeing. The
 * successor's starts as zeros.
 */
void heap_hand_over(struct heap *heap, struct handover *handover);
