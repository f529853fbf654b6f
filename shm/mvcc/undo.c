#include "shm/mvcc/undo.h"

#include <errno.h>

#define PREFETCH_AHEAD (4 * KIB)
#define HORIZON_STEPS 64 /* per lap: readers poll its cache line, so it should change seldom */

void undo_init(struct undo *undo, const struct segment *segment)
{
    *undo = (struct undo){.segment = segment,
                          .area = segment->base + segment->header->undo_offset,
                          .size = segment->header->undo_size};
}

int undo_reserve(struct undo *undo, size_t size)
{
    uint64_t end = undo->head + size;
    if (end - undo->published > undo->size)
        return -EAGAIN;
    while (undo->backed < MIN(end, undo->size)) {
        if (extents_back(undo->segment->extents,
                         undo->segment->header->undo_offset + undo->backed) < 0)
            return -ENOMEM;
        undo->backed += SEGMENT_EXTENT;
    }
    return 0;
}

void undo_raise_horizon(struct undo *undo, uint64_t position)
{
    INVARIANT(position <= undo->published);
    if (position <= undo->horizon)
        return;
    undo->horizon = position;
    atomic_store_explicit(&undo->segment->header->horizon, position, memory_order_relaxed);
    /* Pairs with the fence in view_is_whole(): the horizon is seen before any reuse. */
    atomic_thread_fence(memory_order_release);
}

static uint8_t *image_at(const struct undo *undo, uint64_t position)
{
    return undo->area + (position & (undo->size - 1));
}

/* Finds an image its place, which does not straddle the end of the area. */
static uint64_t advance(struct undo *undo, size_t size)
{
    uint64_t position = undo->head;
    if ((position & (undo->size - 1)) + size > undo->size)
        position = round_up(position, undo->size);
    undo->head = position + size;
    if (undo->head > undo->horizon + undo->size) {
        uint64_t needed = undo->head - undo->size;
        INVARIANT(needed <= undo->published);
        undo_raise_horizon(undo, MIN(needed + undo->size / HORIZON_STEPS, undo->published));
    }
    return position;
}

/*
 * Readers want only a block's first image in a batch. Later ones, taken for savepoints, all point
 * straight at it, so that a batch of a thousand transactions costs a reader two hops. (A block born
 * in this batch has no first image, but then no view that could reach it follows these stamps.)
 */
static uint64_t stamp_for_image(const struct undo *undo, uint64_t stamp)
{
    if (stamp < undo->batch_start)
        return stamp;
    uint64_t older = *(const uint64_t *)image_at(undo, stamp);
    return older >= undo->batch_start ? older : stamp;
}

const uint8_t *undo_save(struct undo *undo, uint8_t *block, size_t size)
{
    uint64_t older = stamp_for_image(undo, *(const uint64_t *)block);
    uint64_t position = advance(undo, size);
    uint8_t *image = image_at(undo, position);
    const uint8_t *ahead = image_at(undo, position + PREFETCH_AHEAD);
    for (const uint8_t *end = ahead + size; ahead < end; ahead += SHM_GRANULE) {
        __builtin_prefetch(ahead, 1);
        __builtin_prefetch(ahead + SHM_LINE, 1);
    }
    memcpy(image, block, size);
    *(uint64_t *)image = older;
    /* Pairs with view_stamp(): the image is whole before the stamp names it. */
    atomic_store_explicit((_Atomic uint64_t *)block, position, memory_order_release);
    /* Pairs with the fence in view_copy_unchanged(): the stamp is seen before the edits. */
    atomic_thread_fence(memory_order_release);
    return image;
}

void undo_mark(struct undo *undo)
{
    /* New blocks are stamped with the mark, so it must move even if no image was taken. */
    undo->head += SHM_LINE;
    undo->mark = undo->head;
}

uint64_t undo_seal(struct undo *undo)
{
    undo_mark(undo);
    undo->batch_start = undo->head;
    return undo->head;
}

void undo_publish(struct undo *undo, uint64_t position)
{
    INVARIANT(position >= undo->published && position <= undo->batch_start);
    undo->published = position;
    /* Pairs with the acquire in view_published(). */
    atomic_store_explicit(&undo->segment->header->published, position, memory_order_release);
}

/* The position after the latest that lies in that part of the area. */
static uint64_t latest_end(const struct undo *undo, uint64_t offset, size_t size)
{
    uint64_t start = undo->head - (undo->head & (undo->size - 1)) + offset;
    if (start < undo->head)
        return MIN(start + size, undo->head);
    return start >= undo->size ? start - undo->size + size : 0;
}

bool undo_can_wipe(const struct undo *undo, uint64_t offset, size_t size)
{
    return latest_end(undo, offset, size) <= undo->published;
}

void undo_wipe(struct undo *undo, uint64_t offset, size_t size)
{
    INVARIANT(offset + size <= undo->backed);
    undo_raise_horizon(undo, latest_end(undo, offset, size));
    memset(undo->area + offset, 0, size);
}
