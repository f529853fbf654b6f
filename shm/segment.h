/* The shared segment: a sealed memfd that one process writes and any number map read-only. */
#pragma once

#include "shm/extents.h"
#include "shm/failure.h"
#include "shm/layout.h"

struct segment {
    union {
        uint8_t *base;
        struct shm_header *header;
    };
    size_t size;
    int fd;                  /* -1 in a reader */
    struct extents *extents; /* null in a reader */
};

/*
 * Makes a segment of at most `size` bytes, nearly all of it a hole as yet. The calling thread owns
 * it: readers see the owner gone when this thread closes the segment or dies.
 */
int segment_create(struct segment *segment, size_t size, uint32_t layout, struct failure *failure);

/* Maps another's segment read-only. The caller keeps `fd`. -EPROTO means another layout. */
int segment_map(struct segment *segment, int fd, uint32_t layout);

void segment_close(struct segment *segment);

/* A plain load, with no system call. A stopped owner counts as alive: see `valid_until_ms`. */
bool segment_owner_alive(const struct segment *segment);
