/*
 * The block allocator. Each 64 KiB chunk serves one size class, and goes back to a common pool when
 * it empties, so freed memory can hold any kind of data. All bookkeeping is private to the writer:
 * a free slot is never written to, because a reader may still be looking at it.
 */
#pragma once

#include "shm/segment/segment.h"

#define SLAB_CLASSES 17
#define SLABS_STEP_CHUNKS 24 /* the most that slabs_reserve() asks for, of all classes together */

struct slab_class {
    uint16_t object_size;
    uint16_t block_size;
    uint16_t per_block;
    /* These follow from the above, and spare each allocation three divisions. */
    uint16_t per_chunk;
    uint16_t footprint;  /* an object's share of its block */
    uint32_t reciprocal; /* of `per_block`, in 65536ths, rounded up */
};

extern const struct slab_class slab_classes[SLAB_CLASSES];

struct slabs {
    const struct segment *segment;
    struct slab_chunk *chunks;
    uint8_t *class_of; /* by chunk; apart from `chunks` because every first edit looks here */
    uint32_t chunk_limit;
    uint32_t chunks_backed;
    uint32_t pool; /* first of the empty chunks; chunk 0 holds the header, and ends a list */
    uint32_t pool_size;
    uint32_t partial[SLAB_CLASSES]; /* first of the chunks with a free slot */
    uint64_t free_slots[SLAB_CLASSES];
    uint64_t objects;
    uint64_t used_bytes;
};

int slabs_init(struct slabs *slabs, const struct segment *segment);
void slabs_destroy(struct slabs *slabs);

/* Chunks that are empty, or yet to be backed. */
static inline uint32_t slabs_available(const struct slabs *slabs)
{
    return slabs->pool_size + slabs->chunk_limit - slabs->chunks_backed;
}

/* How many of those slabs_reserve() could leave. */
uint32_t slabs_spare(const struct slabs *slabs);

/* The free slots of the largest class, beyond those that slabs_reserve() keeps ready. */
uint64_t slabs_idle_bytes(const struct slabs *slabs);

bool slabs_reserve_exactly(struct slabs *slabs, uint32_t to_leave);

/*
 * Grows the segment until 32 objects of each class can be had (128 of those up to 120 bytes), with
 * `to_leave` chunks still to come. False if it cannot.
 */
static inline bool slabs_reserve(struct slabs *slabs, uint32_t to_leave)
{
    return (slabs->pool_size >= SLABS_STEP_CHUNKS &&
            slabs_available(slabs) >= to_leave + SLABS_STEP_CHUNKS) ||
           slabs_reserve_exactly(slabs, to_leave);
}

/* Cannot fail within what was reserved. */
shm_ref slabs_take(struct slabs *slabs, size_t size);
void slabs_release(struct slabs *slabs, shm_ref ref);

static inline const struct slab_class *slabs_class_of(const struct slabs *slabs, shm_ref ref)
{
    return &slab_classes[slabs->class_of[shm_offset(ref) / SHM_CHUNK]];
}

/* The bytes that an object accounts for, its share of a stamp included. */
uint32_t slabs_footprint(const struct slabs *slabs, shm_ref ref);

/* Whether `ref` is the start of an object that is in use. */
bool slabs_holds(const struct slabs *slabs, shm_ref ref);

/* The validator: null, or what is wrong. */
const char *slabs_check(const struct slabs *slabs);
