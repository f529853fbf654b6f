/*
 * An index over one user's long list of todos, in private memory. It leads to the part of the
 * packed list in which to look for a todo, or for what is due: entries shift within a part, but
 * never leave it for another. What is found there is read from the list itself.
 *
 * It must be told of each change to its list. long_lists.h sees to that.
 */
#pragma once

#include "engine/domains/todo/model/todo.h"

struct list_index;

/* With room for the list to double. Null for want of memory. Free it with free(). */
struct list_index *list_index_build(struct heap *heap, shm_ref list);

uint32_t list_index_entries(const struct list_index *index);

/* After an append. False if the index has no room left, and must be freed. */
bool list_index_add(struct list_index *index, struct packed_list_place place);

/* After a todo has changed, and before one is removed. */
void list_index_change(struct list_index *index, struct packed_list_place place);
void list_index_remove(struct list_index *index, struct packed_list_place place);

/* As todo_find(), for a cursor that is open on the list. */
const struct todo_entry *list_index_find(const struct list_index *index,
                                         struct packed_list_cursor *cursor, shm_ref kind,
                                         struct bytes ref);

/*
 * Moves such a cursor to before the first todo that is due by `until_ms`. If there is none, this
 * returns false, and nothing is due before `*next_ms`.
 */
bool list_index_seek_due(struct list_index *index, struct packed_list_cursor *cursor,
                         int64_t until_ms, int64_t *next_ms);
