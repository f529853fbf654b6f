/*
 * A shelf keeps the small entries of one name side by side, in order of arrival, so that reading
 * them all is one cache miss after the index. It grows in place up to a kibibyte, then by a chain
 * of parts. A shelf exists only while it has entries.
 *
 * An entry is 8-byte aligned and starts with its own size, as a uint16_t, which the shelf sets.
 *
 * Each shelf has one alarm, for the first of its entries' deadlines, which costs far less memory
 * than an alarm for each entry would.
 */
#pragma once

#include "shm/containers/deadline_index.h"
#include "shm/containers/index.h"

#define SHELF_PART_MAX 1016
#define SHELF_ENTRY_MAX 992

struct shelves {
    struct index index;
    struct alarms alarms;
};

_Static_assert(sizeof(struct shelves) == 40, "shared layout");

/* Where an entry lies, within one view, until an append or the removal of an earlier entry. */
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

void shelves_init(struct shelves *shelves);

/* Stands before the first entry. An unknown name has none. */
void shelf_open(struct shelf_cursor *cursor, struct view *view, const struct shelves *shelves,
                struct bytes name);

/* The same, for the shelf that is an alarm's record. */
void shelf_open_at(struct shelf_cursor *cursor, struct view *view, shm_ref shelf);

/* For the writer's thread: starts loading a shelf's first part, whose first line it has. */
void shelf_prefetch(const struct view *view, shm_ref shelf);

/* That shelf's name, and its alarm. */
struct bytes shelf_name(const struct heap *heap, shm_ref shelf);
int64_t shelf_alarm(const struct heap *heap, shm_ref shelf);

/* The same in any view of the writer's thread, with its count of entries. */
struct shelf_label {
    struct bytes name;
    int64_t alarm;
    uint32_t entries;
};

struct shelf_label shelf_label(const struct view *view, shm_ref shelf);

/* Stands on an entry that a cursor of the same view once gave. */
void shelf_move_to(struct shelf_cursor *cursor, struct shelf_place place);

/* The next entry, valid until the next call; null at the end. */
const void *shelf_next(struct shelf_cursor *cursor);

static inline const void *shelf_fetch(struct view *view, struct shelf_place place, void *copy)
{
    return view_fetch_at(view, place.part, place.offset, place.size, copy);
}

static inline const void *shelf_peek(const struct heap *heap, struct shelf_place place)
{
    return (const char *)heap_peek(heap, place.part) + place.offset;
}

static inline void *shelf_edit(struct heap *heap, struct shelf_place place)
{
    return (char *)heap_edit(heap, place.part) + place.offset;
}

/* These take shelves that lie in an object already opened for writing. */

/* Adds a zeroed entry at the end. `place` may be null. */
void *shelf_append(struct heap *heap, struct shelves *shelves, struct bytes name, size_t size,
                   struct shelf_place *place);

/* The same where the name has been looked up. `*shelf` is zero for none, and follows any move. */
void *shelf_append_at(struct heap *heap, struct shelves *shelves, struct bytes name, shm_ref *shelf,
                      size_t size, struct shelf_place *place);

void shelf_remove(struct heap *heap, struct shelves *shelves, struct bytes name,
                  struct shelf_place place);

/*
 * For loading: a shelf is begun with room for `size` bytes of entries, extended by one or more, and
 * only then filed under its name, which must be new. Extending may move it.
 */
shm_ref shelf_begin(struct heap *heap, struct bytes name, size_t size);
void *shelf_extend(struct heap *heap, shm_ref *shelf, size_t size);
void shelf_file(struct heap *heap, struct shelves *shelves, shm_ref shelf, int64_t alarm);

/* Removes the entry that a cursor of the writer's last gave. The cursor can go on. */
static inline void shelf_remove_passed(struct heap *heap, struct shelves *shelves,
                                       struct bytes name, struct shelf_cursor *cursor)
{
    shelf_remove(heap, shelves, name, cursor->place);
    cursor->place.size = 0;
    cursor->entries--;
}

/* Puts a zeroed entry, which is no larger, in the place of that one. */
void *shelf_replace_passed(struct heap *heap, struct shelf_cursor *cursor, size_t size);

/* Removes a name's shelf, if it has one, or all shelves. Their entries must own nothing. */
void shelf_drop(struct heap *heap, struct shelves *shelves, struct bytes name);
void shelves_scrap(struct heap *heap, const struct shelves *shelves);

/* False if there is no such shelf. A new shelf's alarm is ALARM_NEVER. */
bool shelf_set_alarm(struct heap *heap, struct shelves *shelves, struct bytes name, int64_t time);

/* Makes sure that a shelf's alarm is no later than `time`. */
void shelf_ring_by(struct heap *heap, struct shelves *shelves, struct bytes name, int64_t time);
void shelf_ring_at_by(struct heap *heap, struct shelves *shelves, shm_ref shelf, int64_t time);

/* The validator. `visit` checks one entry, claims whatever that owns, and returns its deadline. */
typedef int64_t shelf_visitor(struct audit *audit, const void *entry, void *context);
void shelf_check(struct audit *audit, const struct shelves *shelves, shelf_visitor *visit,
                 void *context);
