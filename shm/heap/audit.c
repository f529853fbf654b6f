#include "shm/heap/audit.h"

#include <stdlib.h>

void audit_begin(struct audit *audit, struct heap *heap)
{
    heap_finish_deferred(heap);
    *audit = (struct audit){.heap = heap,
                            .claimed = calloc(heap->slabs.chunks_backed, SHM_CHUNK / 8 / 8),
                            .fault = slabs_check(&heap->slabs)};
    audit_that(audit, audit->claimed != NULL, "out of memory for the check");
}

const char *audit_end(struct audit *audit)
{
    /* Either an object has leaked, or its domain's validator does not claim it. */
    audit_that(audit, audit->objects == heap_live_objects(audit->heap),
               "the live objects are not those that the structures own");
    free(audit->claimed);
    return audit->fault;
}

bool audit_that(struct audit *audit, bool holds, const char *fault)
{
    if (!holds && !audit->fault)
        audit->fault = fault;
    return !audit->fault;
}

const void *audit_peek(struct audit *audit, shm_ref ref, size_t size)
{
    const struct heap *heap = audit->heap;
    if (!audit_that(audit, slabs_holds(&heap->slabs, ref), "a reference leads to no object") ||
        !audit_that(audit, size <= heap_capacity(heap, ref), "an object overflows its slot"))
        return NULL;
    uint64_t stamp = *(const uint64_t *)(heap->segment.base + shm_block_offset(ref));
    return audit_that(audit, stamp <= heap->undo.head, "a stamp lies in the future")
               ? heap_peek(heap, ref)
               : NULL;
}

const void *audit_claim(struct audit *audit, shm_ref ref, size_t size)
{
    const void *object = audit_peek(audit, ref, size);
    uint8_t bit = (uint8_t)(1U << ref % 8);
    if (!object || !audit_that(audit, !(audit->claimed[ref / 8] & bit), "an object has two owners"))
        return NULL;
    audit->claimed[ref / 8] |= bit;
    audit->objects++;
    return object;
}
