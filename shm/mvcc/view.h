/*
 * A view is the whole segment at one instant: the reading half of the scheme in undo.h.
 *
 * A read gets at the segment only through view_fetch(), which gives an object's true bytes at that
 * instant. But once the writer has lapped the view, that fetch and every later one gives zeros, and
 * sets `lapped`. This can begin at any fetch, so a read must survive it: it must still end, without
 * a crash. Its result is then thrown away. A fetch never gives anything but the truth or zeros.
 *
 * Throughout the code, "peek" means a look in place, which is safe only on the writer's thread.
 */
#pragma once

#include "shm/mvcc/snapshot.h"
#include "shm/segment/segment.h"

#define VIEW_LATEST UINT64_MAX /* the writer's own view, unpublished changes included */

struct heap;
struct lookups;

struct view {
    const uint8_t *base;
    const struct shm_header *header;
    uint64_t position;
    size_t blocks_size; /* of the range in which a reference is safe to follow; zero once lapped */
    bool concurrent;    /* the writer is another thread, so objects must be copied out */
    bool lapped;
    bool avx2;
    const struct snapshot *snapshot; /* with position zero: every block is looked up there */
    struct heap *heap;               /* of the writer's own view */
    const struct lookups *lookups;   /* optional: what a probe has found for the request in hand */
};

/* For any thread of any process: the state as last published. */
struct view view_published(const struct segment *segment);

/* For the writer's thread, between its own edits. Fetches cost no copy. */
struct view view_of_writer(const struct segment *segment, uint64_t position);

/* The parts of view_fetch_at(). They are inline because a read makes a dozen small copies. */

static inline uint64_t view_stamp(const uint8_t *block)
{
    /* Pairs with the release of the stamp in undo_save(): the image that it names is whole. */
    return atomic_load_explicit((const _Atomic uint64_t *)block, memory_order_acquire);
}

static inline bool view_is_whole(const struct view *view)
{
    /* Pairs with the fence in undo_raise_horizon(): who saw reused memory sees the horizon. */
    atomic_thread_fence(memory_order_acquire);
    return atomic_load_explicit(&view->header->horizon, memory_order_relaxed) <= view->position;
}

static inline bool view_in_bounds(const struct view *view, shm_ref ref, size_t end)
{
    return shm_offset(ref) - SHM_CHUNK < view->blocks_size && end <= SHM_OBJECT_MAX;
}

/* Copies from the block itself. False unless that gave what it held at the view's instant. */
static inline bool view_copy_unchanged(const struct view *view, shm_ref ref, size_t offset,
                                       size_t size, void *copy)
{
    const uint8_t *block = view->base + shm_block_offset(ref);
    if (!view_in_bounds(view, ref, offset + size) || view_stamp(block) >= view->position)
        return false;
    memcpy(copy, view->base + shm_offset(ref) + offset, size);
    /* Pairs with the fence after the stamp in undo_save(): who saw an edit sees its stamp. */
    atomic_thread_fence(memory_order_acquire);
    return view_stamp(block) < view->position && view_is_whole(view);
}

const uint8_t *view_image_of(const struct view *view, shm_ref ref);
const void *view_fetch_changed(struct view *view, shm_ref ref, size_t offset, size_t size,
                               void *copy);

/* For the writer's thread, which never needs a copy. */
ALWAYS_INLINE const void *view_peek(const struct view *view, shm_ref ref)
{
    const uint8_t *block = view->base + shm_block_offset(ref);
    return __builtin_expect(view->position == VIEW_LATEST, 1) ||
                   *(const uint64_t *)block < view->position
               ? view->base + shm_offset(ref)
               : view_image_of(view, ref);
}

static inline const void *view_copy_out(struct view *view, shm_ref ref, size_t offset, size_t size,
                                        void *copy)
{
    return view_copy_unchanged(view, ref, offset, size, copy)
               ? copy
               : view_fetch_changed(view, ref, offset, size, copy);
}

/*
 * Gives `size` bytes from `offset` in an object: in `copy`, or in place where that is safe, so use
 * the pointer that is returned. The range may run past the object's end, as long as nothing is made
 * of those bytes. With a null `copy` this is a peek, which a read must never do.
 */
ALWAYS_INLINE const void *view_fetch_at(struct view *view, shm_ref ref, size_t offset, size_t size,
                                        void *copy)
{
    if (view->position == VIEW_LATEST || !copy || !view->concurrent)
        return (const uint8_t *)view_peek(view, ref) + offset;
    return view_copy_out(view, ref, offset, size, copy);
}

ALWAYS_INLINE const void *view_fetch(struct view *view, shm_ref ref, size_t size, void *copy)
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

/* The same for `size` bytes from `offset`, without the stamp. */
static inline void view_prefetch_at(const struct view *view, shm_ref ref, size_t offset,
                                    size_t size)
{
    size_t end = shm_offset(ref) + offset + size;
    for (size_t line = (shm_offset(ref) + offset) / SHM_LINE * SHM_LINE; line < end;
         line += SHM_LINE)
        __builtin_prefetch(view->base + line);
}

/*
 * These bring memory in for many objects at once. A prefetch that misses the TLB holds up the code
 * after it, and some processors drop most of a burst. Real loads, in a loop that does nothing else,
 * have as many misses on their way as the processor allows.
 */

/* An object's stamp and its byte at `offset`, which between them bring in a small one. */
static inline void view_load(const struct view *view, shm_ref ref, size_t offset)
{
    const volatile uint8_t *base = view->base;
    (void)base[shm_block_offset(ref)];
    (void)base[shm_offset(ref) + offset];
}

/* `size` bytes from `offset` in a block's first object. Zero may be among the references. */
ALWAYS_INLINE void view_load_blocks(const struct view *view, const shm_ref *refs, size_t count,
                                    size_t offset, size_t size)
{
    const volatile uint8_t *base = view->base;
    for (size_t i = 0; i < count; i++) {
#pragma GCC unroll 8
        for (size_t line = (SHM_STAMP_SIZE + offset) / SHM_LINE * SHM_LINE;
             line < SHM_STAMP_SIZE + offset + size; line += SHM_LINE)
            (void)base[shm_block_offset(refs[i]) + line];
    }
}

/* For blocks of one granule, which are in the cache: the latest before-image of each that has
 * changed. */
void view_load_images(const struct view *view, const shm_ref *refs, size_t count);
