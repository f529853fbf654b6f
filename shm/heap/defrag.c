#include "shm/heap/defrag.h"

#define WORTHWHILE_SHARE 16 /* of the capacity */
#define FRUITFUL_SHARE 128
#define FUTILE_PASSES_MAX 2 /* the second fills the chunks that the first could not empty */
#define HEAD_START 2        /* a pass begins while this multiple of its gain is still free */
#define NEARLY_FULL_SHARE 8
#define ROUNDS 5
#define CHUNK_WORK 4

static void drop_notes(struct defrag_walk *walk)
{
    if (walk->notes)
        walk->notes->destroy(walk->notes);
    walk->notes = NULL;
}

void defrag_destroy(struct defrag *defrag)
{
    drop_notes(&defrag->walk);
}

/* Whatever has been freed since may have taken the place of what was stuck. */
static uint64_t movable_bytes(const struct defrag *defrag, const struct heap *heap)
{
    uint64_t bytes = slabs_fragmented_bytes(&heap->slabs) + heap->limbo_bytes;
    uint64_t stuck =
        defrag->stuck_bytes - MIN(defrag->stuck_bytes, heap->freed_bytes - defrag->stuck_since);
    return bytes - MIN(bytes, stuck);
}

static uint64_t worthwhile_bytes(const struct heap *heap)
{
    return heap_capacity_bytes(heap) / WORTHWHILE_SHARE;
}

/* What has been loosened may have been filled again, so it is no more than a reason to look. */
static bool is_worthwhile(const struct defrag *defrag, const struct heap *heap)
{
    return movable_bytes(defrag, heap) + heap->loosened_bytes >= worthwhile_bytes(heap);
}

/* This is asked in every turn, so a rough count comes first. */
static bool is_far_from_due(const struct heap *heap)
{
    const struct slabs *slabs = &heap->slabs;
    uint64_t taken = (slabs->chunks_backed - slabs->pool_size) * SHM_CHUNK;
    uint64_t unused = taken - slabs->used_bytes + heap->limbo_bytes;
    uint64_t capacity = heap_capacity_bytes(heap);
    return taken + HEAD_START * unused + capacity / NEARLY_FULL_SHARE < capacity;
}

static bool is_due(const struct defrag *defrag, const struct heap *heap)
{
    if (is_far_from_due(heap) || !is_worthwhile(defrag, heap))
        return false;
    uint64_t free_bytes = heap_free_bytes(heap);
    return free_bytes < HEAD_START * movable_bytes(defrag, heap) ||
           free_bytes < heap_capacity_bytes(heap) / NEARLY_FULL_SHARE;
}

uint64_t defrag_available_bytes(const struct defrag *defrag, const struct heap *heap)
{
    uint64_t bytes = movable_bytes(defrag, heap);
    bytes -= MIN(bytes, worthwhile_bytes(heap));
    /* What the margins lack is repaid first. */
    bytes += slabs_spare(&heap->slabs) * SHM_CHUNK;
    bytes -= MIN(bytes, margins_total(&heap->margins) * SHM_CHUNK);
    return MIN(bytes, heap_capacity_bytes(heap));
}

bool defrag_could_help(const struct defrag *defrag, const struct heap *heap)
{
    return defrag->phase != DEFRAG_IDLE || heap->lazy_free.size > 0 || is_worthwhile(defrag, heap);
}

/* No walk reaches what awaits lazy freeing, so that goes first. */
bool defrag_has_slice(const struct defrag *defrag, const struct heap *heap)
{
    if (defrag->phase != DEFRAG_IDLE)
        return heap->undo.published >= defrag->position;
    return heap->lazy_free.size == 0 &&
           (defrag->is_wanted || defrag->is_full_pass || is_due(defrag, heap));
}

static void await_publication(struct defrag *defrag, struct heap *heap, enum defrag_phase phase)
{
    heap_touch(heap);
    defrag->position = heap->undo.head;
    defrag->phase = phase;
}

static void start(struct defrag *defrag, struct heap *heap)
{
    heap_release_published(heap);
    if (!defrag->is_full_pass && !is_worthwhile(defrag, heap)) {
        defrag->phase = DEFRAG_IDLE;
        return;
    }
    defrag->phase = DEFRAG_CLOSING;
    defrag->round = defrag->chunk = 0;
    memset(defrag->to_move, 0, sizeof defrag->to_move);
    defrag->walk = (struct defrag_walk){.heap = heap};
    defrag->spare_before = slabs_spare(&heap->slabs);
    defrag->fragmented_before = slabs_fragmented_bytes(&heap->slabs);
    defrag->evacuated_before = heap->slabs.chunks_evacuated;
    defrag->objects_left = 0;
    heap->loosened_bytes = 0;
}

/*
 * Any chunks of a class would do, as many as its free slots add up to. The emptiest cost least, so
 * each round takes those that are a quarter fuller, and the last those that were stuck before.
 */
static void consider(struct defrag *defrag, struct slabs *slabs, uint32_t number)
{
    uint8_t class_number = slabs->class_of[number];
    const struct slab_class *class = &slab_classes[class_number];
    uint32_t live = slabs_live_in(slabs, number);
    if (live == 0 || class_number >= SLAB_LARGEST || slabs->marks[number] == CHUNK_CLOSED)
        return;
    uint32_t round =
        slabs->marks[number] == CHUNK_STUCK ? ROUNDS - 1 : live * (ROUNDS - 1) / class->per_chunk;
    uint64_t needed = defrag->to_move[class_number] + class->per_chunk + class->step_slots + 1;
    if (defrag->is_full_pass || (round <= defrag->round && live < class->per_chunk &&
                                 slabs->free_slots[class_number] >= needed)) {
        slabs_close(slabs, number);
        defrag->to_move[class_number] += live;
    }
}

static void close_some(struct defrag *defrag, struct heap *heap, size_t work)
{
    heap_end_ready(heap);
    for (size_t done = 0; done < work && defrag->round < ROUNDS; done += CHUNK_WORK) {
        consider(defrag, &heap->slabs, defrag->chunk);
        defrag->chunk = (defrag->chunk + 1) % heap->slabs.chunks_backed;
        defrag->round += defrag->chunk == 0;
    }
    if (defrag->round == ROUNDS)
        defrag->phase = DEFRAG_WALKING;
}

/* Returns whether it has come to the end. */
static bool walk_some(struct defrag *defrag, size_t work, bool follows, defrag_walker *walker,
                      void *context)
{
    struct defrag_walk *walk = &defrag->walk;
    walk->follows = follows;
    walk->floor = margins_defrag_floor(&walk->heap->margins, defrag->spare_before, follows);
    walk->work = walk->entered[0] = 0;
    walk->work_limit = work;
    walk->has_stopped = false;
    walker(walk, context);
    INVARIANT(walk->depth == 0);
    return !walk->has_stopped;
}

/* A pass that lacked room to pack things has made some for the next, however little. */
static void judge(struct defrag *defrag, struct heap *heap)
{
    const struct defrag_walk *walk = &defrag->walk;
    uint64_t gain = (heap->slabs.chunks_evacuated - defrag->evacuated_before) * SHM_CHUNK +
                    walk->tightened_bytes;
    if (gain >= heap_capacity_bytes(heap) / FRUITFUL_SHARE ||
        (gain > 0 && walk->forgone_bytes > 0)) {
        defrag->futile_passes = 0;
        heap->loosened_bytes += walk->forgone_bytes;
    } else if (++defrag->futile_passes == FUTILE_PASSES_MAX) {
        defrag->futile_passes = 0;
        uint64_t fragmented = slabs_fragmented_bytes(&heap->slabs);
        defrag->stuck_bytes = MIN(defrag->fragmented_before, fragmented);
        defrag->stuck_since = heap->freed_bytes;
    }
    defrag->passes++;
    defrag->moved += walk->moved;
    defrag->is_full_pass = false;
    defrag->phase = DEFRAG_IDLE;
}

static void reopen_some(struct defrag *defrag, struct heap *heap, size_t work)
{
    size_t done = 0;
    for (size_t i = 0; i < SLAB_LARGEST; i++) {
        for (; heap->slabs.closed[i]; done += CHUNK_WORK) {
            if (done >= work)
                return;
            defrag->objects_left += slabs_reopen(&heap->slabs, i, CHUNK_STUCK);
        }
    }
    judge(defrag, heap);
}

bool defrag_slice(struct defrag *defrag, struct heap *heap, size_t work, bool follows,
                  defrag_walker *walker, void *context)
{
    INVARIANT(heap->savepoints == 0 && !heap_is_loading(heap));
    heap_settle(heap);
    switch (defrag->phase) {
    case DEFRAG_IDLE:
        defrag->is_wanted = false;
        await_publication(defrag, heap, DEFRAG_STARTING);
        break;
    case DEFRAG_STARTING:
        start(defrag, heap);
        break;
    case DEFRAG_CLOSING:
        close_some(defrag, heap, work);
        break;
    case DEFRAG_WALKING:
        if (!walk_some(defrag, work, follows, walker, context))
            break;
        drop_notes(&defrag->walk);
        await_publication(defrag, heap, DEFRAG_ENDING);
        break;
    case DEFRAG_ENDING:
        heap_release_published(heap);
        defrag->phase = DEFRAG_REOPENING;
        break;
    case DEFRAG_REOPENING:
        reopen_some(defrag, heap, work);
        break;
    }
    return defrag->phase == DEFRAG_IDLE;
}
