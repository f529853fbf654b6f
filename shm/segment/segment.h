/*
 * The shared segment: a file in memory that one process writes and any number map read-only. It is
 * a sealed memfd or, if it is to be kept through a restart, a file on a private tmpfs.
 */
#pragma once

#include "shm/base/failure.h"
#include "shm/base/handover.h"
#include "shm/segment/extents.h"
#include "shm/segment/layout.h"

#define SEGMENT_TABLES_SHARE 128 /* see segment_tables() */

struct segment {
    union {
        uint8_t *base;
        struct shm_header *header;
    };
    size_t mapped; /* the address space that it may grow within */

    /* These are known to the owner only. */
    size_t size; /* as asked for, and the headroom */
    size_t headroom;
    size_t blocks_end; /* the headroom's included */
    size_t most;       /* that segment_grow() may be asked for */

    int fd;                  /* to hand to readers; -1 in a reader */
    int writable_fd;         /* the same one, unless it can be kept */
    struct extents *extents; /* null in a reader */
};

/*
 * Makes a segment of `size` bytes and some headroom. Nearly none of it is backed by memory yet. The
 * calling thread owns it: readers see the owner gone when this thread closes the segment or dies.
 *
 * The headroom is for recovery alone. Data that filled the segment need not pack as tightly while
 * it is replayed, and without some slack it would have to be repacked over and over.
 *
 * The file's size is sealed, and readers map it once. So address space is set aside now for growth
 * up to `most` bytes, or for as much of that as the process can have.
 *
 * With `is_to_be_kept` it forks, briefly. If the system refuses that kind, it makes the other.
 */
int segment_create(struct segment *segment, size_t size, size_t most, uint32_t layout,
                   bool is_to_be_kept, struct failure *failure);

static inline bool segment_can_be_kept(const struct segment *segment)
{
    return segment->writable_fd != segment->fd;
}

/*
 * One that can be kept has room for its owner's bookkeeping, which is then kept with it: a byte for
 * every SEGMENT_TABLES_SHARE that the blocks may grow to. Null for any other.
 */
uint8_t *segment_tables(const struct segment *segment);

/* For one that can be kept. The successor's starts as zeros, and its thread becomes the owner. */
void segment_hand_over(struct segment *segment, struct handover *handover);

/* The machine's memory, or what a reference can address if that is less. */
size_t segment_size_limit(void);

/* Where the blocks would end after segment_grow(). */
size_t segment_blocks_end_at(const struct segment *segment, size_t size);

/* To a larger size, up to `most`. Readers need not know of it, as the undo area stays as it is. */
void segment_grow(struct segment *segment, size_t size);

/* How much of a segment made with `size` is for blocks, apart from its headroom. */
size_t segment_blocks_size(size_t size);

/*
 * Maps another's segment read-only. The caller keeps `fd`. -EPROTO means another layout, and
 * -ENOMEM too little address space.
 */
int segment_map(struct segment *segment, int fd, uint32_t layout);

void segment_close(struct segment *segment);

/* A plain load, with no system call. A stopped owner counts as alive: see `valid_until_ms`. */
bool segment_owner_alive(const struct segment *segment);

/* The least size for segment_create() that gives as many blocks as this one has grown to. */
size_t segment_size_to_match(const struct segment *segment);
