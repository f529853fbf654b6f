#include "shm/containers/array.h"

#define PAGE_BITS 9
#define PAGE_SLOTS (1U << PAGE_BITS)
#define FIRST_SLOTS 30 /* a page starts as one granule, and grows once */
#define HEIGHT_MAX 3

static uint32_t height_for(uint32_t length)
{
    return (uint32_t)(length > 1) + (length > PAGE_SLOTS) + (length > PAGE_SLOTS * PAGE_SLOTS);
}

/* Levels count up from 1, the pages that hold elements. */
static uint32_t slot_at(uint32_t position, uint32_t level)
{
    return position >> (PAGE_BITS * (level - 1)) & (PAGE_SLOTS - 1);
}

static bool first_in_page(uint32_t position, uint32_t level)
{
    return (position & ((1U << (PAGE_BITS * level)) - 1)) == 0;
}

static size_t page_size_for(uint32_t last_slot)
{
    return (last_slot < FIRST_SLOTS ? FIRST_SLOTS : PAGE_SLOTS) * sizeof(shm_ref);
}

ALWAYS_INLINE shm_ref follow(struct view *view, shm_ref page, uint32_t slot)
{
    shm_ref copy;
    return *(const shm_ref *)view_fetch_at(view, page, slot * sizeof copy, sizeof copy, &copy);
}

/* The page at `level` that covers `position`; at level 0, the element. */
ALWAYS_INLINE shm_ref descend(struct view *view, const struct array *array, uint32_t position,
                              uint32_t level)
{
    shm_ref ref = array->root;
    uint32_t length = array->length;
    if (level < 3 && length > PAGE_SLOTS * PAGE_SLOTS)
        ref = follow(view, ref, slot_at(position, 3));
    if (level < 2 && length > PAGE_SLOTS)
        ref = follow(view, ref, slot_at(position, 2));
    return level < 1 && length > 1 ? follow(view, ref, slot_at(position, 1)) : ref;
}

shm_ref array_get(struct view *view, const struct array *array, uint32_t position)
{
    return descend(view, array, position, 0);
}

struct array_place array_place_of(struct view *view, const struct array *array, uint32_t position)
{
    if (array->length == 1)
        return (struct array_place){0, array->root};
    return (struct array_place){descend(view, array, position, 1), slot_at(position, 1)};
}

shm_ref array_get_at(struct view *view, struct array_place place)
{
    return place.page ? follow(view, place.page, place.slot) : place.slot;
}

void array_set(struct heap *heap, struct array *array, uint32_t position, shm_ref value)
{
    INVARIANT(position < array->length);
    if (array->length == 1) {
        array->root = value;
        return;
    }
    shm_ref *page = heap_edit(heap, descend(&heap->latest, array, position, 1));
    page[slot_at(position, 1)] = value;
}

void array_push(struct heap *heap, struct array *array, shm_ref value)
{
    uint32_t position = array->length++;
    INVARIANT(position < 1U << (PAGE_BITS * HEIGHT_MAX));
    uint32_t height = height_for(array->length);
    if (height > height_for(position)) {
        shm_ref old_root = array->root;
        *(shm_ref *)heap_alloc(heap, FIRST_SLOTS * sizeof(shm_ref), &array->root) = old_root;
    }
    shm_ref *link = &array->root;
    for (uint32_t level = height; level > 0; level--) {
        uint32_t slot = slot_at(position, level);
        size_t size = page_size_for(slot);
        shm_ref *page = first_in_page(position, level) ? heap_alloc(heap, size, link)
                                                       : heap_resize(heap, link, size);
        link = &page[slot];
    }
    *link = value;
}

void array_pop(struct heap *heap, struct array *array)
{
    INVARIANT(array->length > 0);
    uint32_t position = array->length - 1;
    uint32_t height = height_for(array->length);
    for (uint32_t level = 1; level <= height && first_in_page(position, level); level++)
        heap_free(heap, descend(&heap->latest, array, position, level));
    if (height > height_for(position)) {
        heap_free(heap, array->root);
        array->root = *(const shm_ref *)heap_peek(heap, array->root);
    }
    if (--array->length == 0)
        array->root = 0;
}

const shm_ref *array_defrag(struct defrag_walk *walk, const struct array *array, uint32_t position)
{
    const shm_ref *link = &array->root;
    for (uint32_t level = height_for(array->length); level > 0; level--) {
        uint32_t last = MIN(position | ((1U << (PAGE_BITS * level)) - 1), array->length - 1);
        defrag_fit(walk, link, page_size_for(slot_at(last, level)));
        link = (const shm_ref *)heap_peek(walk->heap, *link) + slot_at(position, level);
    }
    return link;
}

void array_check(struct audit *audit, const struct array *array)
{
    for (uint32_t level = height_for(array->length); level > 0; level--) {
        uint32_t span = 1U << (PAGE_BITS * level);
        for (uint32_t first = 0; first < array->length && !audit->fault; first += span) {
            uint32_t last = MIN(first + span, array->length) - 1;
            audit_claim(audit, descend(&audit->heap->latest, array, first, level),
                        (slot_at(last, level) + 1) * sizeof(shm_ref));
        }
    }
}
