/*
 * A packed list keeps the small entries of one name (a user's todos, say) side by side, in order of
 * arrival, so that reading them all is one cache miss after the index. It grows in place up to a
 * kibibyte, then by a chain of parts. A list exists only while it has entries. Once it has several
 * parts, none of them moves and an entry stays in its part, except by packed_lists_defrag(). Each
 * but the first is freed when empty.
 *
 * An entry is 8-byte aligned and starts with its own size, as a uint16_t, which the list sets.
 *
 * Each list is filed under one deadline, the first of its entries'. That costs far less memory than
 * filing each entry would.
 */
#pragma once

#include "shm/containers/deadline_index.h"
#include "shm/containers/index.h"

#define PACKED_LIST_PART_MAX 1016
#define PACKED_LIST_ENTRY_MAX 992

struct packed_lists {
    struct index index;
    struct deadline_index deadlines;
};

_Static_assert(sizeof(struct packed_lists) == 40, "shared layout");

/* Where an entry lies, within one view, until an append or the removal of an earlier entry. */
struct packed_list_place {
    shm_ref part;
    uint16_t offset;
    uint16_t size;
};

struct packed_list_cursor {
    struct view *view;
    uint32_t entries;               /* on the whole packed list */
    struct packed_list_place place; /* of the entry last given */
    const struct packed_list_part *part;
    alignas(8) char copy[PACKED_LIST_PART_MAX];
};

void packed_lists_init(struct packed_lists *lists);

/* Stands before the first entry. An unknown name has none. */
void packed_list_open(struct packed_list_cursor *cursor, struct view *view,
                      const struct packed_lists *lists, struct bytes name);

/* The same, for a list that has been found in the deadline index. */
void packed_list_open_at(struct packed_list_cursor *cursor, struct view *view, shm_ref list);

/* How many bytes are in use in a packed list's first part. */
size_t packed_list_first_size(struct view *view, shm_ref list);

/* That packed list's name, and its deadline. */
struct bytes packed_list_name(const struct heap *heap, shm_ref list);
int64_t packed_list_deadline(const struct heap *heap, shm_ref list);

uint32_t packed_list_entries(const struct heap *heap, shm_ref list);
uint32_t packed_list_count_parts(const struct heap *heap, shm_ref list);

/* A list's name and deadline in any view of the writer's thread, with its count of entries. */
struct packed_list_label {
    struct bytes name;
    int64_t deadline;
    uint32_t entries;
};

struct packed_list_label packed_list_label(const struct view *view, shm_ref list);

/* Stands on an entry that a cursor of the same view once gave. */
void packed_list_move_to(struct packed_list_cursor *cursor, struct packed_list_place place);

/* Stands before the first entry of one of the open list's parts. */
void packed_list_skip_to(struct packed_list_cursor *cursor, shm_ref part);

/* The next entry, valid until the next call; null at the end. */
const void *packed_list_next(struct packed_list_cursor *cursor);

/* The same, but null at the end of the cursor's part. */
const void *packed_list_next_in_part(struct packed_list_cursor *cursor);

static inline const void *packed_list_fetch(struct view *view, struct packed_list_place place,
                                            void *copy)
{
    return view_fetch_at(view, place.part, place.offset, place.size, copy);
}

static inline const void *packed_list_peek(const struct heap *heap, struct packed_list_place place)
{
    return (const char *)heap_peek(heap, place.part) + place.offset;
}

static inline void *packed_list_edit(struct heap *heap, struct packed_list_place place)
{
    return (char *)heap_edit(heap, place.part) + place.offset;
}

/* These take packed lists that lie in an object already opened for writing. */

/* Adds a zeroed entry at the end. `place` may be null. */
void *packed_list_append(struct heap *heap, struct packed_lists *lists, struct bytes name,
                         size_t size, struct packed_list_place *place);

/* The same where the name has been looked up. `*list` is zero for none, and follows any move. */
void *packed_list_append_at(struct heap *heap, struct packed_lists *lists, struct bytes name,
                            shm_ref *list, size_t size, struct packed_list_place *place);

void packed_list_remove(struct heap *heap, struct packed_lists *lists, struct bytes name,
                        struct packed_list_place place);

/*
 * For loading: a packed list is begun with room for `size` bytes of entries, extended by one or
 * more, and only then filed under its name, which must be new. Extending may move it.
 */
shm_ref packed_list_begin(struct heap *heap, struct bytes name, size_t size);
void *packed_list_extend(struct heap *heap, shm_ref *list, size_t size);
void packed_list_file(struct heap *heap, struct packed_lists *lists, shm_ref list,
                      int64_t deadline);

/* Removes the entry that a cursor of the writer's last gave. The cursor can go on. */
static inline void packed_list_remove_passed(struct heap *heap, struct packed_lists *lists,
                                             struct bytes name, struct packed_list_cursor *cursor)
{
    packed_list_remove(heap, lists, name, cursor->place);
    cursor->place.size = 0;
    cursor->entries--;
}

/* Puts a zeroed entry, which is no larger, in the place of that one. */
void *packed_list_replace_passed(struct heap *heap, struct packed_list_cursor *cursor, size_t size);

/* Removes a name's list, if it has one, or all lists. Their entries must own nothing. */
void packed_list_drop(struct heap *heap, struct packed_lists *lists, struct bytes name);
void packed_lists_free_lazily(struct heap *heap, const struct packed_lists *lists);

/* False if there is no such packed list. A new packed list's deadline is DEADLINE_NEVER. */
bool packed_list_set_deadline(struct heap *heap, struct packed_lists *lists, struct bytes name,
                              int64_t time);

/* Makes sure that a packed list's deadline is no later than `time`. */
void packed_list_due_by(struct heap *heap, struct packed_lists *lists, struct bytes name,
                        int64_t time);
void packed_list_due_at_by(struct heap *heap, struct packed_lists *lists, shm_ref list,
                           int64_t time);

/*
 * Offers the lists, and packs the parts of each. `visit` may be null; it offers whatever an entry
 * owns. Returns how many entries the longest list has in which a part or an entry has moved.
 */
typedef void packed_list_defrag_visitor(struct defrag_walk *walk, shm_ref list, const void *entry);
uint32_t packed_lists_defrag(struct defrag_walk *walk, const struct packed_lists *lists,
                             packed_list_defrag_visitor *visit);

/* The validator. `visit` checks one entry, claims whatever that owns, and returns its deadline. */
typedef int64_t packed_list_visitor(struct audit *audit, const void *entry, void *context);
void packed_list_check(struct audit *audit, const struct packed_lists *lists,
                       packed_list_visitor *visit, void *context);
