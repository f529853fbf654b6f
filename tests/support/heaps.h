/* What the tests of shm's structures share. */
#pragma once

#include "shm/heap/audit.h"
#include "support/random.h"
#include "support/require.h"

static inline void publish(struct heap *heap)
{
    heap_publish(heap, heap_seal(heap));
}

/* Makes a heap whose root is a published, zeroed object of `root_size` bytes. */
static inline shm_ref open_heap(struct heap *heap, size_t size, size_t root_size)
{
    struct failure failure;
    cr_assert_eq(heap_create(heap, size, 1, &failure), 0, "%s", failure.text);
    heap_alloc(heap, root_size, &heap->segment.header->root);
    publish(heap);
    return heap->segment.header->root;
}

static inline void begin_step(struct heap *heap)
{
    if (!heap_admits(heap))
        publish(heap);
    REQUIRE(heap_reserve(heap, HEAP_GROW) == 0);
}

static inline void begin_audit(struct audit *audit, struct heap *heap)
{
    audit_begin(audit, heap);
    audit_claim(audit, heap->segment.header->root, 0);
}

static inline void expect_sound(const char *fault)
{
    cr_assert_null(fault, "%s", fault);
}
