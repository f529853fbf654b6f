#include "shm/heap/heap.h"

#include <errno.h>

/* Of the journal, and of limbo. */
#define STEP_ENTRIES ((HEAP_STEP_UNDO_BYTES + HEAP_DEFERRED_UNDO_BYTES) / SHM_GRANULE)
#define STEP_LAZY_FREE_BYTES (8 * KIB)
#define STEP_RECLAIMS 64
#define READY_STEPS 128
#define READY_UNDO_BYTES (64 * KIB)
#define READY_CHUNKS 8         /* far more than so many steps can add to the promise */
#define LIMBO_FULL (512 * KIB) /* of entries; moving more of them would be a pause */

struct limbo_entry {
    uint64_t position; /* within the batch that freed it */
    shm_ref ref;
};

struct journal_entry {
    const uint8_t *image; /* null for an allocation */
    shm_ref ref;
};

int heap_create(struct heap *heap, size_t size, uint32_t layout, struct failure *failure)
{
    return heap_create_growable(heap, size, size, layout, false, failure);
}

void heap_link_parts(struct heap *heap)
{
    undo_init(&heap->undo, &heap->segment);
    heap->latest = view_of_writer(&heap->segment, VIEW_LATEST);
    heap->latest.heap = heap;
}

int heap_create_growable(struct heap *heap, size_t size, size_t most, uint32_t layout,
                         bool is_to_be_kept, struct failure *failure)
{
    *heap = (struct heap){0};
    int error = segment_create(&heap->segment, size, most, layout, is_to_be_kept, failure);
    if (error)
        return error;
    heap_link_parts(heap);
    margins_fit(&heap->margins, &heap->segment);
    error = slabs_init(&heap->slabs, &heap->segment);
    if (!error)
        error = heap_reserve(heap, HEAP_GROW);
    if (!error)
        return 0;
    heap_destroy(heap);
    return fail_errno(failure, error, "cannot set up the allocator");
}

int heap_grow(struct heap *heap, size_t size)
{
    size_t blocks_end = segment_blocks_end_at(&heap->segment, size);
    if (snapshot_extend(&heap->snapshot, blocks_end) || slabs_extend(&heap->slabs, blocks_end))
        return -ENOMEM;
    segment_grow(&heap->segment, size);
    margins_fit(&heap->margins, &heap->segment);
    heap_end_ready(heap);
    margins_borrow(&heap->margins,
                   margins_in_debt(&heap->margins) ? slabs_spare(&heap->slabs) : UINT32_MAX);
    return 0;
}

void heap_drop_cache(struct heap *heap)
{
    if (heap->cache)
        heap->cache->destroy(heap->cache);
    heap->cache = NULL;
}

void heap_destroy(struct heap *heap)
{
    heap_drop_cache(heap);
    while (snapshot_shrink(&heap->snapshot))
        continue;
    buffer_free(&heap->limbo);
    buffer_free(&heap->journal);
    buffer_free(&heap->lazy_free);
    buffer_free(&heap->deferred.edits);
    slabs_destroy(&heap->slabs);
    segment_close(&heap->segment);
    *heap = (struct heap){0};
}

static bool can_release(const struct heap *heap)
{
    if (heap->limbo_start == heap->limbo.size)
        return false;
    const struct limbo_entry *oldest = (const void *)(heap->limbo.data + heap->limbo_start);
    return oldest->position < heap->undo.horizon || heap_is_loading(heap);
}

/* Releases up to `most` freed objects that no view can reach any more. */
static void release_limbo(struct heap *heap, size_t most)
{
    heap_end_ready(heap); /* the buffer may shrink */
    for (; most > 0 && can_release(heap); most--) {
        const struct limbo_entry *entry = (const void *)(heap->limbo.data + heap->limbo_start);
        heap->limbo_bytes -= slabs_footprint(&heap->slabs, entry->ref);
        slabs_release(&heap->slabs, entry->ref);
        heap->limbo_start += sizeof *entry;
    }
    if (heap->limbo_start > heap->limbo.size / 2) {
        buffer_drop(&heap->limbo, heap->limbo_start);
        heap->limbo_start = 0;
    }
}

static bool reserve_bookkeeping(struct heap *heap)
{
    heap->limbo.failed = heap->journal.failed = heap->lazy_free.failed = false;
    if (heap->savepoints > 0) { /* only then can these grow without bound */
        buffer_preallocate_if_large(&heap->journal, BUFFER_MAX);
        buffer_preallocate_if_large(&heap->limbo, BUFFER_MAX);
    }
    return buffer_reserve(&heap->limbo, STEP_ENTRIES * sizeof(struct limbo_entry)) &&
           buffer_reserve(&heap->journal, STEP_ENTRIES * sizeof(struct journal_entry)) &&
           buffer_reserve(&heap->lazy_free, STEP_LAZY_FREE_BYTES);
}

bool heap_is_short(struct heap *heap)
{
    uint64_t coming = (heap->limbo_bytes + slabs_idle_bytes(&heap->slabs)) / SHM_CHUNK;
    uint32_t to_leave = margins_eviction_floor(&heap->margins);
    return coming < to_leave && !slabs_reserve(&heap->slabs, to_leave - (uint32_t)coming);
}

bool heap_has_slack(struct heap *heap)
{
    return slabs_reserve(&heap->slabs, heap->margins.headroom / 2 + heap->margins.reserve / 8);
}

void heap_release_published(struct heap *heap)
{
    if (heap->limbo_bytes > 0)
        undo_raise_horizon(&heap->undo, heap->undo.published);
    release_limbo(heap, SIZE_MAX);
}

bool heap_release_before(struct heap *heap, uint64_t position, size_t most)
{
    undo_raise_horizon(&heap->undo, position);
    release_limbo(heap, most);
    return !can_release(heap);
}

/* New events must take the place of evicted ones, and not of what the margins are there for. */
static void recycle_if_short(struct heap *heap)
{
    uint64_t most_bytes = heap->margins.rung * SHM_CHUNK;
    if (heap->limbo_bytes < most_bytes ||
        slabs_reserve(&heap->slabs, margins_eviction_floor(&heap->margins)))
        return;
    heap_release_published(heap);
    if (heap->limbo_bytes >= most_bytes)
        heap->throttled_until = heap->undo.head;
}

static void begin_ready_run(struct heap *heap)
{
    if (slabs_available(&heap->slabs) <
            margins_total(&heap->margins) + SLABS_STEP_CHUNKS + READY_CHUNKS ||
        can_release(heap) || !undo_has_room(&heap->undo, HEAP_STEP_UNDO_BYTES + READY_UNDO_BYTES))
        return;
    heap->ready_steps = READY_STEPS;
    heap->ready_until = heap->undo.head + READY_UNDO_BYTES;
}

/*
 * What is asked for here lasts through a run of ready steps, after which it is asked again. Keeping
 * to half of the undo area leaves a command the other half, as heap_admits() promises.
 */
bool heap_can_defer(struct heap *heap)
{
    const size_t undo_bytes = HEAP_STEP_UNDO_BYTES + READY_UNDO_BYTES + HEAP_DEFERRED_UNDO_BYTES;
    const uint32_t chunks = SLABS_STEP_CHUNKS + HEAP_DEFERRED_CHUNKS;
    struct undo *undo = &heap->undo;
    return undo->head + undo_bytes - undo->published <= undo->size / 2 &&
           slabs_available(&heap->slabs) >= margins_total(&heap->margins) + chunks + READY_CHUNKS &&
           (undo_has_room(undo, undo_bytes) || undo_reserve(undo, undo_bytes) == 0) &&
           (heap->slabs.pool_size >= chunks || slabs_stock(&heap->slabs, chunks)) &&
           buffer_reserve(&heap->deferred.edits, HEAP_DEFERRED_BYTES - heap->deferred.edits.size);
}

int heap_reserve_exactly(struct heap *heap, enum heap_need need)
{
    if (heap->deferred.edits.size > 0 && !heap_can_defer(heap))
        heap_finish_deferred(heap);
    heap_end_ready(heap);
    int error = undo_reserve(&heap->undo, HEAP_STEP_UNDO_BYTES);
    if (error)
        return error;
    /* Freeing takes no undo space, so laps alone would not keep limbo small. */
    if (heap->limbo_bytes > heap->undo.size / 2 ||
        heap->limbo.size - heap->limbo_start > LIMBO_FULL)
        undo_raise_horizon(&heap->undo, heap->undo.published);
    if (heap->limbo_bytes > 0)
        release_limbo(heap, STEP_RECLAIMS);
    if (margins_need_evicts(need))
        recycle_if_short(heap);

    uint32_t to_leave =
        need == HEAP_GROW ? margins_total(&heap->margins) : margins_floor(&heap->margins, need);
    if (need != HEAP_FREE && !slabs_reserve(&heap->slabs, to_leave)) {
        heap_release_published(heap);
        if (!slabs_reserve(&heap->slabs, to_leave))
            return -ENOMEM;
    }
    if (!reserve_bookkeeping(heap))
        return -ENOMEM;
    if (need == HEAP_GROW ||
        slabs_available(&heap->slabs) > margins_total(&heap->margins) + SLABS_STEP_CHUNKS)
        heap->margins.upkeep_spent_bytes = 0;
    if (need != HEAP_FREE)
        begin_ready_run(heap);
    return 0;
}

static void record(struct heap *heap, shm_ref ref, const uint8_t *image)
{
    if (heap->savepoints == 0)
        return;
    heap_end_ready(heap);
    buffer_append(&heap->journal, &(struct journal_entry){image, ref},
                  sizeof(struct journal_entry));
    INVARIANT(!heap->journal.failed);
}

static void keep_for_snapshot(struct heap *heap, shm_ref ref)
{
    if (heap->snapshot.position)
        snapshot_keep(&heap->snapshot, heap->segment.base, ref,
                      slabs_class_of(&heap->slabs, ref)->block_size);
}

void heap_save_block(struct heap *heap, shm_ref ref)
{
    keep_for_snapshot(heap, ref);
    uint8_t *block = heap->segment.base + shm_block_offset(ref);
    record(heap, ref, undo_save(&heap->undo, block, slabs_class_of(&heap->slabs, ref)->block_size));
}

void *heap_edit_within(struct heap *heap, const void *part)
{
    size_t offset = (size_t)((const uint8_t *)part - heap->segment.base);
    size_t block_size = slabs_class_of(&heap->slabs, (shm_ref)(offset / 8))->block_size;
    heap_edit(heap, (shm_ref)((offset - offset % SHM_CHUNK % block_size + SHM_STAMP_SIZE) / 8));
    return heap->segment.base + offset;
}

static inline void *allocate(struct heap *heap, uint8_t class_number, shm_ref *ref)
{
    struct slabs *slabs = &heap->slabs;
    const struct slab_class *class = &slab_classes[class_number];
    /* A class that is running low draws on the pool, which then has to be looked at again. */
    if (slabs->free_slots[class_number] <= class->step_slots &&
        (slabs->free_slots[class_number] == 0 || slabs->pool_size < SLABS_STEP_CHUNKS))
        heap_end_ready(heap);
    /* No view can reach a free slot, so filling it needs no image. */
    shm_ref fresh = slabs_take(slabs, class_number);
    if (class->per_block == 1)
        *(uint64_t *)(heap->segment.base + shm_block_offset(fresh)) = heap->undo.mark;
    record(heap, fresh, NULL);
    *ref = fresh;
    /* All of the slot, or the spare end would keep what was there out of reach of a wipe. */
    return memset(heap->segment.base + shm_offset(fresh), 0, class->object_size);
}

void *heap_alloc(struct heap *heap, size_t size, shm_ref *ref)
{
    return allocate(heap, slabs_class_for(size), ref);
}

void *heap_alloc_pinned(struct heap *heap, shm_ref *ref)
{
    return allocate(heap, SLAB_PINNED, ref);
}

void heap_free(struct heap *heap, shm_ref ref)
{
    heap_end_ready(heap);
    keep_for_snapshot(heap, ref);
    struct limbo_entry entry = {heap->undo.mark, ref};
    buffer_append(&heap->limbo, &entry, sizeof entry);
    INVARIANT(!heap->limbo.failed);
    uint32_t bytes = slabs_footprint(&heap->slabs, ref);
    heap->limbo_bytes += bytes;
    heap->freed_bytes += bytes;
    heap->objects_freed++;
}

void *heap_resize(struct heap *heap, shm_ref *ref, size_t size)
{
    shm_ref old = *ref;
    size_t capacity = heap_capacity(heap, old);
    if (size <= capacity)
        return heap_edit(heap, old);
    void *object = memcpy(heap_alloc(heap, size, ref), heap_peek(heap, old), capacity);
    heap_free(heap, old);
    return object;
}

struct heap_savepoint heap_begin(struct heap *heap)
{
    INVARIANT(!heap_is_loading(heap));
    heap_finish_deferred(heap);
    heap->savepoints++;
    undo_mark(&heap->undo);
    return (struct heap_savepoint){heap->journal.size, heap->lazy_free.size, heap->objects_freed,
                                   heap->unfinished, heap->loosened_bytes};
}

void heap_keep(struct heap *heap)
{
    if (--heap->savepoints == 0)
        heap->journal.size = 0;
}

void heap_roll_back(struct heap *heap, struct heap_savepoint savepoint)
{
    if (heap->journal.size > savepoint.journal_size)
        heap_drop_cache(heap);
    heap->deferred.edits.size = 0;
    heap->changes.all++;
    heap->lazy_free.size = savepoint.lazy_free_size;
    heap->unfinished = savepoint.unfinished;
    heap->loosened_bytes = savepoint.loosened_bytes;
    heap_end_ready(heap);
    for (; heap->objects_freed > savepoint.objects_freed; heap->objects_freed--) {
        if (heap->objects_freed % PACER_STRIDE == 0)
            pacer_yield(savepoint.pacer);
        heap->limbo.size -= sizeof(struct limbo_entry);
        const struct limbo_entry *entry = (const void *)(heap->limbo.data + heap->limbo.size);
        uint32_t bytes = slabs_footprint(&heap->slabs, entry->ref);
        heap->limbo_bytes -= bytes;
        heap->freed_bytes -= bytes;
    }
    while (heap->journal.size > savepoint.journal_size) {
        if (heap->journal.size % (PACER_STRIDE * sizeof(struct journal_entry)) == 0)
            pacer_yield(savepoint.pacer);
        heap->journal.size -= sizeof(struct journal_entry);
        const struct journal_entry *entry = (const void *)(heap->journal.data + heap->journal.size);
        if (!entry->image) {
            /* It was never published, and every later image of it has been restored by now. */
            slabs_release(&heap->slabs, entry->ref);
            continue;
        }
        /* The stamp stays: it is what keeps readers away from the block while it changes back. */
        memcpy(heap->segment.base + shm_block_offset(entry->ref) + SHM_STAMP_SIZE,
               entry->image + SHM_STAMP_SIZE,
               slabs_class_of(&heap->slabs, entry->ref)->block_size - (size_t)SHM_STAMP_SIZE);
    }
    /* The rollback has used up these images, so an enclosing savepoint needs new ones. */
    undo_mark(&heap->undo);
    heap_keep(heap);
}

void heap_end_replay(struct heap *heap)
{
    heap_finish_deferred(heap);
    release_limbo(heap, SIZE_MAX);
    margins_borrow(&heap->margins, slabs_spare(&heap->slabs));
}

uint64_t heap_seal(struct heap *heap)
{
    INVARIANT(heap->savepoints == 0);
    heap_finish_deferred(heap);
    struct margins *margins = &heap->margins;
    if (heap_is_loading(heap))
        heap_end_replay(heap);
    else if (margins_in_debt(margins) && slabs_spare(&heap->slabs) >= margins_total(margins))
        margins_borrow(margins, slabs_spare(&heap->slabs)); /* which is nothing now */
    return undo_seal(&heap->undo);
}

void heap_pin(struct heap *heap)
{
    INVARIANT(heap->snapshot.mapped > 0 && !heap_is_loading(heap) && !heap_touched(heap));
    heap->snapshot.position = heap->undo.mark;
}

struct view heap_pinned_view(const struct heap *heap)
{
    struct view view = view_of_writer(&heap->segment, 0);
    view.snapshot = &heap->snapshot;
    return view;
}

void heap_publish(struct heap *heap, uint64_t position)
{
    undo_publish(&heap->undo, position);
}

bool heap_admits(const struct heap *heap)
{
    return heap->undo.head - heap->undo.published <= heap->undo.size / 2 &&
           heap->undo.published >= heap->throttled_until;
}

bool heap_touched(const struct heap *heap)
{
    return heap->undo.head != heap->undo.batch_start;
}

size_t heap_size_needed(const struct heap *heap)
{
    size_t chunks = heap->slabs.chunks_backed + margins_promise(&heap->margins);
    size_t size = SHM_SIZE_MIN;
    while (size < SHM_SIZE_MAX && segment_blocks_size(size) / SHM_CHUNK <
                                      chunks + margins_reserve_for(segment_blocks_size(size)))
        size += SEGMENT_EXTENT;
    return size;
}

uint64_t heap_live_objects(const struct heap *heap)
{
    return heap->slabs.objects -
           (heap->limbo.size - heap->limbo_start) / sizeof(struct limbo_entry);
}

uint64_t heap_used_bytes(const struct heap *heap)
{
    return heap->slabs.used_bytes - heap->limbo_bytes;
}

uint64_t heap_capacity_bytes(const struct heap *heap)
{
    uint32_t kept = margins_total(&heap->margins) + SLABS_STEP_CHUNKS;
    return (heap->slabs.chunk_limit - MIN(kept, heap->slabs.chunk_limit - 1)) * SHM_CHUNK;
}

uint64_t heap_free_bytes(const struct heap *heap)
{
    uint32_t spare = slabs_spare(&heap->slabs);
    return (spare - MIN(spare, margins_total(&heap->margins))) * SHM_CHUNK;
}

uint64_t heap_backed_bytes(const struct heap *heap)
{
    return heap->slabs.chunks_backed * SHM_CHUNK + heap->undo.backed;
}
