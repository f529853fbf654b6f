/* The shared segment: a sealed memfd that one process writes and any number map read-only. */
#pragma once

#include "shm/base/failure.h"
#include "shm/segment/extents.h"
#include "shm/segment/layout.h"

struct segment {
    union {
        uint8_t *base;
        struct shm_header *header;
    };
    size_t size;
    size_t headroom;         /* of that; known to the owner only */
    int fd;                  /* -1 in a reader */
    struct extents *extents; /* null in a reader */
};

/*
 * Makes a segment of `size` bytes and some headroom. Nearly none of it is backed by memory yet. The
 * calling thread owns it: readers see the owner gone when this thread closes the segment or dies.
 *
 * The headroom is for recovery alone. Data that filled the segment need not pack as tightly while
 * it is replayed, and without some slack it would have to be repacked over and over.
 */
int segment_create(struct segment *segment, size_t size, uint32_t layout, struct failure *failure);

/* How much of a segment made with `size` is for blocks, apart from its headroom. */
size_t segment_blocks_size(size_t size);

/* Maps another's segment read-only. The caller keeps `fd`. -EPROTO means another layout. */
int segment_map(struct segment *segment, int fd, uint32_t layout);

void segment_close(struct segment *segment);

/* A plain load, with no system call. A stopped owner counts as alive: see `valid_until_ms`. */
bool segment_owner_alive(const struct segment *segment);
