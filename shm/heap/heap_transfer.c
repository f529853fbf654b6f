#include "shm/heap/heap_transfer.h"

struct heap_summary heap_summarize(struct heap *heap)
{
    INVARIANT(heap_is_loading(heap) && heap->lazy_free.size == 0);
    heap_release_published(heap);
    struct heap_summary summary = {
        .slabs = slabs_totals(&heap->slabs),
        .loosened_bytes = heap->loosened_bytes,
        .unfinished = heap->unfinished,
        .objects_freed = heap->objects_freed,
        .freed_bytes = heap->freed_bytes,
        .root = heap->segment.header->root,
    };
    memcpy(summary.hash_secret, heap->segment.header->hash_secret, SHM_SECRET_SIZE);
    return summary;
}

bool heap_take_summary(struct heap *heap, const struct heap_summary *summary)
{
    INVARIANT(heap_is_loading(heap) && heap->limbo.size == 0);
    if (summary->slabs.chunks_backed > heap->slabs.chunk_limit)
        return false;
    slabs_set_totals(&heap->slabs, &summary->slabs);
    heap->loosened_bytes = summary->loosened_bytes;
    heap->unfinished = summary->unfinished;
    heap->objects_freed = summary->objects_freed;
    heap->freed_bytes = summary->freed_bytes;
    heap->segment.header->root = summary->root;
    memcpy(heap->segment.header->hash_secret, summary->hash_secret, SHM_SECRET_SIZE);
    heap_end_ready(heap);
    return true;
}
