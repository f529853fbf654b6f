/*
 * A hash index from names to records. The name lies in the record (see text.h); a bucket holds only
 * references, each with one byte of its hash. Linear hashing splits or merges one bucket at a time,
 * so no operation pays for a resize. The hash is keyed with the segment's random secret.
 */
#pragma once

#include "shm/containers/array.h"
#include "shm/containers/text.h"

struct index {
    struct array buckets;
    uint32_t count;
    uint16_t name_offset; /* in each record; set once, while the index is empty */
    uint16_t usual_size;  /* optional: how much of a record a lookup starts loading */
};

_Static_assert(sizeof(struct index) == 16, "shared layout");

/* The record of that name, or zero. */
shm_ref index_find(struct view *view, const struct index *index, struct bytes name);

/* Whether it has so few names that finding one costs less than a hash, and no cache miss. */
static inline bool index_is_tiny(const struct index *index)
{
    return index->count <= 4 && index->buckets.length <= 1;
}

/* An index_find() that is made ahead of its use: see lookups.h. */
struct name_lookup {
    struct index index;
    struct bytes name;
    uint64_t hash, version;
    shm_ref record;
};

#define INDEX_LOOKUPS_MAX 64

/* Makes the lookups side by side, a cache miss at a time. Each has its index and name filled in. */
void index_find_many(struct view *view, struct name_lookup *const *lookups, size_t count);

/*
 * Visits the records of one bucket, and returns the next cursor. A scan starts and ends at zero,
 * and meets every record that is there all along, however the index grows or shrinks meanwhile.
 */
uint32_t index_scan(struct view *view, const struct index *index, uint32_t cursor,
                    heap_visitor *visit, void *context);

/* The cursor at which a scan visits that name's bucket, in any index. */
uint32_t index_cursor_of(const struct view *view, struct bytes name);

/* Some record of an index that is not empty. Removing each in turn costs no long search. */
shm_ref index_any(struct heap *heap, const struct index *index);

/* These take an index that lies in an object already opened for writing. */
void index_insert(struct heap *heap, struct index *index, struct bytes name, shm_ref record);
void index_replace(struct heap *heap, const struct index *index, struct bytes name, shm_ref old,
                   shm_ref record);
void index_remove(struct heap *heap, struct index *index, struct bytes name, shm_ref record);

/* For loading: adds a bucket to an index that is empty. False if it has enough for `count`. */
bool index_widen(struct heap *heap, struct index *index, uint32_t count);

/* The same for any index. It costs least while the index has few records. */
bool index_grow(struct heap *heap, struct index *index, uint32_t count);

/* Opens the record of that name for writing, first adding a zeroed one if there is none. */
void *index_upsert(struct heap *heap, struct index *index, struct bytes name, bool *added);

/* For lazy_free.c, on its own copy of an index: frees the last bucket, and visits its records. */
void index_shed(struct heap *heap, struct index *index, heap_visitor *visit, void *context);

/* Offers the buckets, and has `visit` offer each record unless it is null. */
void index_defrag(struct defrag_walk *walk, const struct index *index, defrag_visitor *visit,
                  void *context);

/* The validator. `visit` claims each record. */
void index_check(struct audit *audit, const struct index *index, audit_visitor *visit,
                 void *context);
