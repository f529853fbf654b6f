#include "shm/mvcc/view.h"

#include "shm/base/search.h"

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
    view.blocks_size = segment->header->undo_offset - SHM_CHUNK;
    return view;
}

static inline const uint8_t *image_named(const struct view *view, uint64_t stamp)
{
    uint64_t mask = (view->header->undo_size - 1) & ~(uint64_t)(SHM_LINE - 1);
    return view->base + view->header->undo_offset + (stamp & mask);
}

/* Follows stamps back to the image that is old enough. Null if they do not descend. */
static const uint8_t *find_image(const struct view *view, uint64_t stamp)
{
    for (;;) {
        const uint8_t *image = image_named(view, stamp);
        uint64_t older = view_stamp(image);
        if (older < view->position)
            return image;
        if (older >= stamp)
            return NULL;
        stamp = older;
    }
}

const uint8_t *view_image_of(const struct view *view, shm_ref ref)
{
    if (view->snapshot)
        return snapshot_peek(view->snapshot, view->base, ref);
    const uint8_t *image = find_image(view, view_stamp(view->base + shm_block_offset(ref)));
    INVARIANT(image);
    return image + shm_offset(ref) % SHM_GRANULE;
}

/* A stamp that is still old here means that the view was not whole, as the last check finds too. */
const void *view_fetch_changed(struct view *view, shm_ref ref, size_t offset, size_t size,
                               void *copy)
{
    const uint8_t *image = NULL;
    if (view_in_bounds(view, ref, offset + size))
        image = find_image(view, view_stamp(view->base + shm_block_offset(ref)));
    if (image)
        memcpy(copy, image + shm_offset(ref) % SHM_GRANULE + offset, size);
    if (image && view_is_whole(view))
        return copy;
    view->lapped = true;
    view->blocks_size = 0;
    return memset(copy, 0, size);
}

void view_load_images(const struct view *view, const shm_ref *refs, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        uint64_t stamp = view_in_bounds(view, refs[i], 0)
                             ? view_stamp(view->base + shm_block_offset(refs[i]))
                             : 0;
        if (stamp < view->position)
            continue;
        const volatile uint8_t *image = image_named(view, stamp);
        (void)image[0];
        (void)image[SHM_LINE];
    }
}
