#include "shm/containers/lazy_free.h"

#define SLICE_OBJECTS 8192

enum scrap_kind { SCRAP_RECORD, SCRAP_TREE, SCRAP_INDEX };

struct scrap {
    enum scrap_kind kind;
    uint32_t passed; /* of a tree's entries */
    scrap_disposer *dispose;
    union {
        shm_ref record;
        struct tree tree;
        struct index index;
    };
};

static void push(struct heap *heap, const struct scrap *scrap)
{
    buffer_append(&heap->scrap, scrap, sizeof *scrap);
    INVARIANT(!heap->scrap.failed);
}

void scrap_tree(struct heap *heap, const struct tree *tree, scrap_disposer *dispose)
{
    if (tree->root)
        push(heap, &(struct scrap){SCRAP_TREE, .dispose = dispose, .tree = *tree});
}

void scrap_index(struct heap *heap, const struct index *index, scrap_disposer *dispose)
{
    if (index->buckets.length > 0)
        push(heap, &(struct scrap){SCRAP_INDEX, .dispose = dispose, .index = *index});
}

struct shedding {
    struct heap *heap;
    scrap_disposer *dispose;
};

/* A record that owns more is a step of its own. */
static void take_record(shm_ref record, void *context)
{
    const struct shedding *shedding = context;
    if (shedding->dispose == heap_free)
        heap_free(shedding->heap, record);
    else if (shedding->dispose)
        push(shedding->heap,
             &(struct scrap){SCRAP_RECORD, .dispose = shedding->dispose, .record = record});
}

static void step(struct heap *heap)
{
    struct scrap scrap;
    heap->scrap.size -= sizeof scrap;
    memcpy(&scrap, heap->scrap.data + heap->scrap.size, sizeof scrap);
    struct shedding shedding = {heap, scrap.dispose};
    if (scrap.kind == SCRAP_RECORD) {
        scrap.dispose(heap, scrap.record);
    } else if (scrap.kind == SCRAP_INDEX) {
        index_shed(heap, &scrap.index, take_record, &shedding);
        scrap_index(heap, &scrap.index, scrap.dispose);
    } else {
        scrap.passed += tree_shed(heap, &scrap.tree, scrap.passed, take_record, &shedding);
        if (scrap.passed < scrap.tree.count)
            push(heap, &scrap);
    }
}

int scrap_clear(struct heap *heap, uint64_t objects)
{
    INVARIANT(heap->savepoints == 0);
    for (uint64_t before = heap->objects_freed;
         scrap_pending(heap) && heap->objects_freed - before < objects;) {
        int error = heap_reserve(heap, HEAP_FREE);
        if (error)
            return error;
        step(heap);
    }
    return 0;
}

void scrap_clear_slice(struct heap *heap)
{
    heap_touch(heap); /* what is freed can be used again only after its batch is published */
    /* Under a snapshot, each object is copied as it goes. */
    scrap_clear(heap, heap->snapshot.position ? SLICE_OBJECTS / 8 : SLICE_OBJECTS);
}
