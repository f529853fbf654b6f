/*
 * A cache of indexes for the long lists of todos that are in use, so that a change to one todo does
 * not cost a walk of its list: in the server, on a follower or in recovery. A list gets an index
 * once it has been walked about as often as building one costs. So at worst, with more long lists
 * in use than the cache holds, the work is a small multiple of walking them.
 *
 * It is the heap's `cache`, so any rollback empties it. An index is also checked against its list's
 * count of entries before each use.
 */
#pragma once

#include "engine/domains/todo/model/list_index.h"

#define LONG_LIST 128 /* entries */

_Static_assert(LONG_LIST * sizeof(struct todo_entry) > PACKED_LIST_PART_MAX,
               "a long list has several parts, so it does not move");

/* For one who would otherwise walk this long list. Null if it has to. */
struct list_index *long_lists_use(struct heap *heap, shm_ref list);

/* As todo_find(), for a cursor of the latest view that has just been opened. */
static inline const struct todo_entry *long_lists_find(struct heap *heap,
                                                       struct packed_list_cursor *cursor,
                                                       shm_ref kind, struct bytes ref)
{
    const struct list_index *index =
        cursor->entries >= LONG_LIST ? long_lists_use(heap, cursor->place.part) : NULL;
    return index ? list_index_find(index, cursor, kind, ref) : todo_find(cursor, kind, ref);
}

/* These tell a list's index, if it has one. They need not be called while there is no cache. */
void long_lists_add(struct heap *heap, shm_ref list, struct packed_list_place place);
void long_lists_change(struct heap *heap, shm_ref list, struct packed_list_place place);
void long_lists_remove(struct heap *heap, shm_ref list, struct packed_list_place place);
