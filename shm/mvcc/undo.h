/*
 * Before-images: the writing half of MVCC, which makes reads lock-free. view.h is the other half.
 *
 * On first touching a block in a batch, the writer copies it, old stamp included, to the circular
 * undo area, stamps the block with that image's position, and only then edits it in place.
 * Positions only grow, so a view is just a position: a block stamped below it is as it was, and any
 * other leads, stamp by stamp, to an image that is. Publishing a batch is one store.
 *
 * Images of unpublished batches are never overwritten. Older ones are, after the horizon has been
 * raised past them. A view behind the horizon is "lapped", and its reader must start again.
 */
#pragma once

#include "shm/segment/segment.h"

struct undo {
    const struct segment *segment;
    uint8_t *area;
    uint64_t size;
    uint64_t backed;      /* bytes of the area that have memory behind them */
    uint64_t head;        /* where the next image goes */
    uint64_t batch_start; /* the head when the open batch began */
    uint64_t mark;        /* a block stamped below this needs an image before an edit */
    uint64_t published;   /* private copies of the header's fields */
    uint64_t horizon;
};

/* Starts with versioning off, for loading: no image is taken before the first undo_seal(). */
void undo_init(struct undo *undo, const struct segment *segment);

/* Makes sure of room for `size` bytes of images: 0, -EAGAIN until more is published, or -ENOMEM. */
int undo_reserve(struct undo *undo, size_t size);

/* Whether undo_reserve() would have nothing to do. */
static inline bool undo_has_room(const struct undo *undo, size_t size)
{
    uint64_t end = undo->head + size;
    return end - undo->published <= undo->size && undo->backed >= MIN(end, undo->size);
}

/* Takes an image of a block, and returns it. */
const uint8_t *undo_save(struct undo *undo, uint8_t *block, size_t size);

/* Makes the next edit of every block take a fresh image, even within the batch. */
void undo_mark(struct undo *undo);

/* Ends the open batch, and returns the view that includes it. */
uint64_t undo_seal(struct undo *undo);

void undo_publish(struct undo *undo, uint64_t position);

/* Gives up on views older than `position`, which is at most the published one. */
void undo_raise_horizon(struct undo *undo, uint64_t position);

/*
 * Zeroes a part of the area, and gives up on the views that need it. That has to wait until the
 * images there are all published. Laps would not do this, since they leave gaps.
 */
bool undo_can_wipe(const struct undo *undo, uint64_t offset, size_t size);
void undo_wipe(struct undo *undo, uint64_t offset, size_t size);
