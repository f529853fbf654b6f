/*
 * The block allocator. Each 64 KiB chunk serves one size class, and goes back to a common pool when
 * it empties, so freed memory can hold any kind of data. Only the writer uses the bookkeeping:
 * a free slot holds none of it, because a reader may still be looking at that slot.
 *
 * To be evacuated, a chunk is closed: nothing new goes into it, and its free slots are not counted.
 * Closing costs no capacity, as slabs_reserve() reopens chunks before it would fail.
 */
#pragma once

#include "shm/segment/segment.h"

#define SLAB_LARGEST 16 /* only streams use it; the objects of earlier classes can be moved */
#define SLAB_PINNED 17  /* for those that never move, so that they hold no other chunk in place */
#define SLAB_CLASSES 18
#define SLAB_PINNED_SIZE 632
#define SLABS_TABLES 3
#define SLABS_STEP_CHUNKS 25 /* the most that slabs_reserve() asks for, of all classes together */

struct slab_class {
    uint16_t object_size;
    uint16_t block_size;
    uint16_t per_block;
    /* These follow from the above, and spare each allocation three divisions. */
    uint16_t per_chunk;
    uint16_t footprint;  /* an object's share of its block */
    uint16_t step_slots; /* how many slabs_reserve() has ready */
    uint32_t reciprocal; /* of `per_block`, in 65536ths, rounded up */
};

extern const struct slab_class slab_classes[SLAB_CLASSES];

enum chunk_mark {
    CHUNK_OPEN,
    CHUNK_CLOSED,
    CHUNK_STUCK, /* open again, after an evacuation that left something in it */
};

struct slabs {
    const struct segment *segment;
    struct slab_chunk *chunks;
    uint8_t *class_of; /* by chunk; apart from `chunks` because every first edit looks here */
    uint8_t *marks;    /* by chunk: an enum chunk_mark */
    uint32_t chunk_limit;
    uint32_t chunks_backed;
    uint32_t pool; /* first of the empty chunks; chunk 0 holds the header, and ends a list */
    uint32_t pool_size;
    uint32_t partial[SLAB_CLASSES]; /* first of the chunks with a free slot */
    uint32_t closed[SLAB_CLASSES];  /* first of those, which is the last to have been closed */
    uint64_t free_slots[SLAB_CLASSES];
    uint64_t closed_bytes; /* of the free slots in closed chunks */
    uint64_t chunks_evacuated;
    uint64_t objects;
    uint64_t used_bytes;
};

int slabs_init(struct slabs *slabs, const struct segment *segment);
void slabs_destroy(struct slabs *slabs);

/* Makes room to keep track of blocks up to `blocks_end`. Only those in use take memory. */
int slabs_extend(struct slabs *slabs, size_t blocks_end);

/* A copy of the counts and lists, with none of the pointers. */
struct slabs slabs_totals(const struct slabs *slabs);

/* Takes on another allocator's totals. The caller then fills the tables with that one's too. */
void slabs_set_totals(struct slabs *slabs, const struct slabs *totals);

/* Where the rest of the bookkeeping is, for the chunks that are backed. */
void slabs_tables(const struct slabs *slabs, struct bytes tables[SLABS_TABLES]);

/* Chunks that are empty, or yet to be backed. */
static inline uint32_t slabs_available(const struct slabs *slabs)
{
    return slabs->pool_size + slabs->chunk_limit - slabs->chunks_backed;
}

/* How many of those slabs_reserve() could leave. */
uint32_t slabs_spare(const struct slabs *slabs);

/* The free slots of the largest class, beyond those that slabs_reserve() keeps ready. */
uint64_t slabs_idle_bytes(const struct slabs *slabs);

/* The whole chunks' worth of free slots that moving objects could give back, in bytes. */
uint64_t slabs_fragmented_bytes(const struct slabs *slabs);

/* Backs memory until the pool has so many chunks, which must be available. False if it cannot. */
bool slabs_stock(struct slabs *slabs, uint32_t chunks);

bool slabs_reserve_exactly(struct slabs *slabs, uint32_t to_leave);

/*
 * Grows the segment until 32 objects of each class can be had (128 of those up to 120 bytes, and
 * one pinned one), with `to_leave` chunks still to come. False if it cannot.
 */
static inline bool slabs_reserve(struct slabs *slabs, uint32_t to_leave)
{
    return (slabs->pool_size >= SLABS_STEP_CHUNKS &&
            slabs_available(slabs) >= to_leave + SLABS_STEP_CHUNKS) ||
           slabs_reserve_exactly(slabs, to_leave);
}

/* The smallest class that holds `size` bytes. */
static inline uint8_t slabs_class_for(size_t size)
{
    INVARIANT(size <= SHM_OBJECT_MAX);
    uint8_t class_number = 0;
    while (slab_classes[class_number].object_size < size)
        class_number++;
    return class_number;
}

/* Cannot fail within what was reserved. */
shm_ref slabs_take(struct slabs *slabs, uint8_t class_number);
void slabs_release(struct slabs *slabs, shm_ref ref);

static inline const struct slab_class *slabs_class_of(const struct slabs *slabs, shm_ref ref)
{
    return &slab_classes[slabs->class_of[shm_offset(ref) / SHM_CHUNK]];
}

static inline bool slabs_is_closed(const struct slabs *slabs, shm_ref ref)
{
    return slabs->marks[shm_offset(ref) / SHM_CHUNK] == CHUNK_CLOSED;
}

/* How many objects a chunk has. */
uint32_t slabs_live_in(const struct slabs *slabs, uint32_t number);

/* For an open chunk that has some. It goes back to the pool when the last is released. */
void slabs_close(struct slabs *slabs, uint32_t number);

/* Reopens the last chunk of a class to have been closed, and returns how many objects it has. */
uint32_t slabs_reopen(struct slabs *slabs, size_t class_number, enum chunk_mark mark);

/* Zeroes all of a chunk that no object or stamp uses, and returns how many slots that took. */
uint32_t slabs_wipe_chunk(const struct slabs *slabs, uint32_t number);

/* The bytes that an object accounts for, its share of a stamp included. */
uint32_t slabs_footprint(const struct slabs *slabs, shm_ref ref);

/* Whether `ref` is the start of an object that is in use. */
bool slabs_holds(const struct slabs *slabs, shm_ref ref);

/* The validator: null, or what is wrong. */
const char *slabs_check(const struct slabs *slabs);
