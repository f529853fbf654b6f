#include "shm/heap/defrag_walk.h"

#define SNAPSHOT_WORK_FACTOR 4 /* each object is then copied to private memory too */

static bool has_slot(struct defrag_walk *walk, uint8_t class_number)
{
    struct slabs *slabs = &walk->heap->slabs;
    const uint64_t *slots = &slabs->free_slots[class_number];
    uint32_t kept = slab_classes[class_number].step_slots;
    /* A reservation that fails may still have reopened a chunk. */
    return *slots > kept || slabs_reserve(slabs, walk->floor) || *slots > kept;
}

static shm_ref move_to(struct defrag_walk *walk, const shm_ref *link, uint8_t class_number)
{
    struct heap *heap = walk->heap;
    if (heap_reserve(heap, HEAP_FREE) || !has_slot(walk, class_number))
        return 0;
    shm_ref old = *link;
    size_t size = slab_classes[class_number].object_size;
    size_t kept = MIN(size, heap_capacity(heap, old));
    shm_ref ref;
    memcpy(heap_alloc(heap, size, &ref), heap_peek(heap, old), kept);
    defrag_set(walk, link, ref);
    heap_free(heap, old);
    walk->moved++;
    walk->work +=
        (DEFRAG_MOVE_WORK + kept / SHM_LINE) * (heap->snapshot.position ? SNAPSHOT_WORK_FACTOR : 1);
    return old;
}

shm_ref defrag_move(struct defrag_walk *walk, const shm_ref *link)
{
    return defrag_wants(walk, *link)
               ? move_to(walk, link, slabs_class_for(heap_capacity(walk->heap, *link)))
               : 0;
}

static bool is_misfit(const struct defrag_walk *walk, shm_ref ref, size_t size)
{
    uint32_t has = slabs_footprint(&walk->heap->slabs, ref);
    uint32_t needs = slab_classes[slabs_class_for(size)].footprint;
    return !walk->has_stopped && (needs > has || needs * 4 <= has * 3);
}

bool defrag_wants_fit(const struct defrag_walk *walk, shm_ref ref, size_t size)
{
    return defrag_wants(walk, ref) || is_misfit(walk, ref, size);
}

shm_ref defrag_fit(struct defrag_walk *walk, const shm_ref *link, size_t size)
{
    if (!is_misfit(walk, *link, size))
        return defrag_move(walk, link);
    uint8_t class_number = slabs_class_for(size);
    uint32_t has = slabs_footprint(&walk->heap->slabs, *link);
    uint32_t needs = slab_classes[class_number].footprint;
    shm_ref old = move_to(walk, link, class_number);
    if (needs < has)
        *(old ? &walk->tightened_bytes : &walk->forgone_bytes) += has - needs;
    return old ? old : defrag_move(walk, link);
}

/* A move that fails costs nothing, or each slice could be spent on trying it again. */
shm_ref defrag_move_shared(struct defrag_walk *walk, const shm_ref *link, uint64_t count)
{
    if (!defrag_wants(walk, *link) || count > DEFRAG_REFERRERS_MAX ||
        undo_reserve(&walk->heap->undo, HEAP_STEP_UNDO_BYTES + count * KIB))
        return 0;
    shm_ref old = defrag_move(walk, link);
    walk->work += old ? count * DEFRAG_MOVE_WORK : 0;
    return old;
}

bool defrag_reserve_step(struct defrag_walk *walk)
{
    walk->work += DEFRAG_MOVE_WORK;
    return !walk->has_stopped &&
           heap_reserve(walk->heap, walk->follows ? HEAP_REPLAY : HEAP_DELETE) == 0;
}

void defrag_plain_record(struct defrag_walk *walk, const shm_ref *link, void *context)
{
    (void)context;
    defrag_move(walk, link);
}

struct defrag_place *defrag_enter(struct defrag_walk *walk)
{
    INVARIANT(walk->depth < DEFRAG_DEPTH_MAX);
    struct defrag_place *place = &walk->places[walk->depth];
    uint32_t container = ++walk->entered[walk->depth];
    if (walk->has_stopped || container < place->container)
        return NULL;
    if (container > place->container)
        *place = (struct defrag_place){container};
    walk->depth++;
    return place;
}

bool defrag_goes_on(struct defrag_walk *walk, size_t work)
{
    walk->has_stopped |= walk->work >= walk->work_limit || !heap_admits(walk->heap);
    walk->work += walk->has_stopped ? 0 : work;
    return !walk->has_stopped;
}

/* The way back to a half-done record is free, or a small budget might never get on. */
bool defrag_visit(struct defrag_walk *walk, const shm_ref *link, defrag_visitor *visit,
                  void *context)
{
    struct defrag_place *place = &walk->places[walk->depth - 1];
    if (place->record != *link) {
        place->record = 0;
        if (!defrag_goes_on(walk, DEFRAG_VISIT_WORK))
            return false;
        walk->places[walk->depth].container = 0;
    }
    walk->entered[walk->depth] = 0;
    visit(walk, link, context);
    place->record = walk->has_stopped ? *link : 0;
    return !walk->has_stopped;
}
