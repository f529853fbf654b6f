/* The shared segment: a sealed memfd that one process writes and any number map read-only. */
#pragma once

#include "shm/failure.h"
#include "shm/layout.h"

#define SEGMENT_EXTENT (2 * MIB) /* memory is claimed from the system in pieces of this size */

struct segment {
    union {
        uint8_t *base;
        struct shm_header *header;
    };
    size_t size;
    int fd; /* -1 in a reader */
};

/*
 * Makes a segment of at most `size` bytes, nearly all of it a hole as yet. The calling thread owns
 * it: readers see the owner gone when this thread closes the segment or dies.
 */
int segment_create(struct segment *segment, size_t size, uint32_t layout, struct failure *failure);

/* Maps another's segment read-only. The caller keeps `fd`. -EPROTO means another layout. */
int segment_map(struct segment *segment, int fd, uint32_t layout);

void segment_close(struct segment *segment);

/* Puts memory behind an extent, so that touching it cannot raise SIGBUS. */
int segment_back(const struct segment *segment, size_t offset);

/* A plain load, with no system call. A stopped owner counts as alive: see `valid_until_ms`. */
bool segment_owner_alive(const struct segment *segment);
