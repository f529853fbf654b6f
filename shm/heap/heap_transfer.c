#include "shm/heap/heap_transfer.h"

struct heap_summary heap_summarize(struct heap *heap)
{
    INVARIANT(heap_is_loading(heap) && heap->lazy_free.size == 0);
    heap_finish_deferred(heap);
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
    heap_settle(heap);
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

static void hand_over_undo(struct undo *undo, struct handover *handover)
{
    struct undo own = *undo;
    HANDOVER(handover, *undo);
    undo->segment = own.segment;
    undo->area = own.area;
}

void heap_hand_over(struct heap *heap, struct handover *handover)
{
    INVARIANT(heap->undo.published == heap->undo.head && heap->snapshot.mapped == 0 &&
              heap->lazy_free.size == 0 && heap->deferred.edits.size == 0);
    segment_hand_over(&heap->segment, handover);
    struct slabs totals = slabs_totals(&heap->slabs);
    HANDOVER(handover, totals);
    if (handover->error)
        return;
    if (handover->is_successor) {
        heap_link_parts(heap);
        heap->slabs.segment = &heap->segment;
        handover_check(handover, slabs_extend(&heap->slabs, heap->segment.blocks_end));
        slabs_set_totals(&heap->slabs, &totals);
    }
    hand_over_undo(&heap->undo, handover);
    HANDOVER(handover, heap->margins);
    HANDOVER(handover, heap->loosened_bytes);
    HANDOVER(handover, heap->unfinished);
    HANDOVER(handover, heap->objects_freed);
    HANDOVER(handover, heap->freed_bytes);
    HANDOVER(handover, heap->limbo_bytes);
    handover_buffer(handover, &heap->limbo, heap->limbo_start);
}
