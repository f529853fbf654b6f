#include "shm/view.h"

#include "shm/search.h"

struct view view_of_writer(const struct segment *segment, uint64_t position)
{
    return (struct view){.base = segment->base,
                         .header = segment->header,
                         .position = position,
                         .avx2 = search_has_avx2()};
}

struct view view_published(const struct segment *segment)
{
    /* Pairs with the release in undo_publish(): every edit of a published batch is seen. */
    uint64_t position = atomic_load_explicit(&segment->header->published, memory_order_acquire);
    struct view view = view_of_writer(segment, position);
    view.concurrent = true;
    return view;
}

static uint64_t load_stamp(const uint8_t *block)
{
    /* Pairs with the release of the stamp in undo_save(): the image that it names is whole. */
    return atomic_load_explicit((const _Atomic uint64_t *)block, memory_order_acquire);
}

/* Follows stamps back to the image that is old enough. Null if they do not descend. */
static const uint8_t *find_image(const struct view *view, uint64_t stamp)
{
    const uint8_t *undo = view->base + view->header->undo_offset;
    uint64_t mask = (view->header->undo_size - 1) & ~(uint64_t)(SHM_LINE - 1);
    for (;;) {
        const uint8_t *image = undo + (stamp & mask);
        uint64_t older = load_stamp(image);
        if (older < view->position)
            return image;
        if (older >= stamp)
            return NULL;
        stamp = older;
    }
}

/* Copies a range out of a block as it was at the view's instant, if the view is still whole. */
static bool copy_out(const struct view *view, const uint8_t *block, size_t start, size_t size,
                     void *copy)
{
    uint64_t stamp = load_stamp(block);
    if (stamp < view->position) {
        memcpy(copy, block + start, size);
        /* Pairs with the fence after the stamp in undo_save(): who saw an edit sees its stamp. */
        atomic_thread_fence(memory_order_acquire);
        stamp = load_stamp(block);
    }
    if (stamp >= view->position) {
        const uint8_t *image = find_image(view, stamp);
        if (!image)
            return false;
        memcpy(copy, image + start, size);
    }
    /* Pairs with the fence in undo_raise_horizon(): who saw reused memory sees the horizon. */
    atomic_thread_fence(memory_order_acquire);
    return atomic_load_explicit(&view->header->horizon, memory_order_relaxed) <= view->position;
}

const void *view_fetch_versioned(struct view *view, shm_ref ref, size_t offset, size_t size,
                                 void *copy)
{
    size_t block = shm_block_offset(ref);
    size_t start = shm_offset(ref) - block + offset;
    if (!view->concurrent) {
        const uint8_t *image = find_image(view, load_stamp(view->base + block));
        INVARIANT(image);
        return image + start;
    }
    bool in_bounds =
        block >= SHM_CHUNK && block < view->header->undo_offset && offset + size <= SHM_OBJECT_MAX;
    if (view->lapped || !in_bounds || !copy_out(view, view->base + block, start, size, copy)) {
        view->lapped = true;
        memset(copy, 0, size);
    }
    return copy;
}
