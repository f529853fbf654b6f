/*
 * A shelf keeps the small entries of one name side by side, in order of arrival, so that reading
 * them all is one cache miss after the index. It grows in place up to a kibibyte, then by a chain
 * of parts. A shelf exists only while it has entries.
 *
 * An entry is 8-byte aligned and starts with its own size, as a uint16_t, which the shelf sets.
 */
#pragma once

#include "shm/index.h"

#define SHELF_PART_MAX 1016
#define SHELF_ENTRY_MAX 992

/* Where an entry lies, within one view and until the shelf is next changed. */
struct shelf_place {
    shm_ref part;
    uint16_t offset;
    uint16_t size;
};

struct shelf_cursor {
    struct view *view;
    uint32_t entries;         /* on the whole shelf */
    struct shelf_place place; /* of the entry last given */
    const struct shelf_part *part;
    alignas(8) char copy[SHELF_PART_MAX];
};

/* Prepares an empty index to hold shelves. */
void shelf_index_init(struct index *shelves);

/* Stands before the first entry. An unknown name has none. */
void shelf_open(struct shelf_cursor *cursor, struct view *view, const struct index *shelves,
                struct bytes name);

/* The next entry, valid until the next call; null at the end. */
const void *shelf_next(struct shelf_cursor *cursor);

static inline const void *shelf_fetch(struct view *view, struct shelf_place place, void *copy)
{
    return view_fetch_at(view, place.part, place.offset, place.size, copy);
}

static inline void *shelf_edit(struct heap *heap, struct shelf_place place)
{
    return (char *)heap_edit(heap, place.part) + place.offset;
}

/* Adds a zeroed entry at the end. `shelves` lies in an object already opened for writing. */
void *shelf_append(struct heap *heap, struct index *shelves, struct bytes name, size_t size);
void shelf_remove(struct heap *heap, struct index *shelves, struct bytes name,
                  struct shelf_place place);

/* The validator. `visit` checks one entry, and claims whatever that owns. */
typedef void shelf_visitor(struct audit *audit, const void *entry, void *context);
void shelf_check(struct audit *audit, const struct index *shelves, shelf_visitor *visit,
                 void *context);
