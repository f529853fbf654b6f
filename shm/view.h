/*
 * A view is the whole segment at one instant: the reading half of the scheme in undo.h.
 *
 * All access goes through view_fetch(), which gives either an object's true bytes at that instant
 * or, once the writer has lapped the view, zeros. It never gives rubbish. So code that reads must
 * only come to an end on zeros; its result is then thrown away, because `lapped` is set.
 */
#pragma once

#include "shm/segment.h"

#define VIEW_LATEST UINT64_MAX /* the writer's own view, unpublished changes included */

struct view {
    const uint8_t *base;
    const struct shm_header *header;
    uint64_t position;
    bool concurrent; /* the writer is another thread, so objects must be copied out */
    bool lapped;
    bool avx2;
};

/* For any thread of any process: the state as last published. */
struct view view_published(const struct segment *segment);

/* For the writer's thread, between its own edits. Fetches cost no copy. */
struct view view_of_writer(const struct segment *segment, uint64_t position);

const void *view_fetch_versioned(struct view *view, shm_ref ref, size_t offset, size_t size,
                                 void *copy);

/*
 * Gives `size` bytes from `offset` in an object: in `copy`, or in place where that is safe. The
 * range may run past the object's end, as long as nothing is made of those bytes.
 */
static inline const void *view_fetch_at(struct view *view, shm_ref ref, size_t offset, size_t size,
                                        void *copy)
{
    if (!view->concurrent &&
        (view->position == VIEW_LATEST ||
         *(const uint64_t *)(view->base + shm_block_offset(ref)) < view->position))
        return view->base + shm_offset(ref) + offset;
    return view_fetch_versioned(view, ref, offset, size, copy);
}

static inline const void *view_fetch(struct view *view, shm_ref ref, size_t size, void *copy)
{
    return view_fetch_at(view, ref, 0, size, copy);
}

/* Starts loading the first `size` bytes of an object, and its stamp. */
static inline void view_prefetch(const struct view *view, shm_ref ref, size_t size)
{
    size_t end = shm_offset(ref) + size;
    for (size_t line = shm_block_offset(ref); line < end; line += SHM_LINE)
        __builtin_prefetch(view->base + line);
}
