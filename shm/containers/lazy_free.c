#include "shm/containers/lazy_free.h"

enum lazy_free_kind { LAZY_FREE_RECORD, LAZY_FREE_TREE, LAZY_FREE_INDEX };

struct queued {
    enum lazy_free_kind kind;
    uint32_t passed; /* of a tree's entries */
    lazy_free_disposer *dispose;
    union {
        shm_ref record;
        struct tree tree;
        struct index index;
    };
};

static void push(struct heap *heap, const struct queued *item)
{
    heap_end_ready(heap);
    buffer_append(&heap->lazy_free, item, sizeof *item);
    INVARIANT(!heap->lazy_free.failed);
}

void lazy_free_tree(struct heap *heap, const struct tree *tree, lazy_free_disposer *dispose)
{
    heap_settle(heap);
    if (tree->root)
        push(heap, &(struct queued){LAZY_FREE_TREE, .dispose = dispose, .tree = *tree});
}

void lazy_free_index(struct heap *heap, const struct index *index, lazy_free_disposer *dispose)
{
    heap_settle(heap);
    if (index->buckets.length > 0)
        push(heap, &(struct queued){LAZY_FREE_INDEX, .dispose = dispose, .index = *index});
}

struct shedding {
    struct heap *heap;
    lazy_free_disposer *dispose;
};

/* A record that owns further structures is queued, to be freed in a step of its own. */
static void take_record(shm_ref record, void *context)
{
    const struct shedding *shedding = context;
    if (shedding->dispose == heap_free)
        heap_free(shedding->heap, record);
    else if (shedding->dispose)
        push(shedding->heap,
             &(struct queued){LAZY_FREE_RECORD, .dispose = shedding->dispose, .record = record});
}

static void step(struct heap *heap)
{
    struct queued item;
    heap->lazy_free.size -= sizeof item;
    memcpy(&item, heap->lazy_free.data + heap->lazy_free.size, sizeof item);
    struct shedding shedding = {heap, item.dispose};
    if (item.kind == LAZY_FREE_RECORD) {
        item.dispose(heap, item.record);
    } else if (item.kind == LAZY_FREE_INDEX) {
        index_shed(heap, &item.index, take_record, &shedding);
        lazy_free_index(heap, &item.index, item.dispose);
    } else {
        item.passed += tree_shed(heap, &item.tree, item.passed, take_record, &shedding);
        if (item.passed < item.tree.count)
            push(heap, &item);
    }
}

int lazy_free_some(struct heap *heap, uint64_t objects)
{
    INVARIANT(heap->savepoints == 0);
    for (uint64_t before = heap->objects_freed;
         lazy_free_pending(heap) && heap->objects_freed - before < objects;) {
        int error = heap_reserve(heap, HEAP_FREE);
        if (error)
            return error;
        step(heap);
    }
    return 0;
}

void lazy_free_slice(struct heap *heap, uint64_t objects)
{
    heap_touch(heap); /* what is freed can be used again only after its batch is published */
    lazy_free_some(heap, heap->snapshot.position ? (objects + 7) / 8 : objects);
}
