/*
 * A snapshot keeps one view readable for as long as a checkpoint needs it, where the undo area
 * would be lapped in milliseconds. It is copy-on-write: before the writer first edits a block of
 * that view, or frees anything in it, it copies the block to private memory. Freed memory is thus
 * reused no later than without a snapshot.
 *
 * It is for the writer's thread alone. Setting one up and giving it back both go in steps, as the
 * kernel takes milliseconds over every few megabytes.
 */
#pragma once

#include "shm/segment/layout.h"

struct snapshot {
    uint64_t position; /* blocks stamped below it are to be kept; zero while none are */
    uint32_t *places;  /* for each granule: where its block's copy is in this mapping, or zero */
    size_t blocks_end; /* zero once it has begun to shrink */
    size_t mapped, warm, used; /* in bytes; the copies follow the places */
};

/* For a segment whose blocks end at `blocks_end`. Takes only address space as yet. */
int snapshot_map(struct snapshot *snapshot, size_t blocks_end);

/* For a segment that has grown. One that has begun has no use for the new blocks. */
int snapshot_extend(struct snapshot *snapshot, size_t blocks_end);

/* Puts memory behind a few more places. False once the first `backed` bytes all have theirs. */
bool snapshot_warm(struct snapshot *snapshot, size_t backed);

/* Copies the block that holds `ref`, unless it is newer than the snapshot or has been copied. */
void snapshot_keep(struct snapshot *snapshot, const uint8_t *base, shm_ref ref, size_t block_size);

/* Ends the snapshot, and unmaps a part of it. False once nothing is left. */
bool snapshot_shrink(struct snapshot *snapshot);

static inline uint32_t *snapshot_place(const struct snapshot *snapshot, shm_ref ref)
{
    return &snapshot->places[shm_offset(ref) / SHM_GRANULE];
}

/* An object as it was. One that has no copy is good until the writer's next edit. */
static inline const uint8_t *snapshot_peek(const struct snapshot *snapshot, const uint8_t *base,
                                           shm_ref ref)
{
    size_t place = *snapshot_place(snapshot, ref);
    return place ? (const uint8_t *)snapshot->places + place * SHM_GRANULE +
                       shm_offset(ref) % SHM_GRANULE
                 : base + shm_offset(ref);
}
