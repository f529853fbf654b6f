/* The facts that change and forget todos. */
#pragma once

#include "engine/domains/todo/model/todo_record.h"

/* For a new entry, with room for its ref. */
void todo_fill(struct heap *heap, struct todo_entry *entry, shm_ref kind,
               const struct todo_record *record);

/* All but the last are events. TODO_RENEWED only puts off the forgetting. */
enum todo_cause {
    TODO_ADDED,
    TODO_UPDATED,
    TODO_DONE,
    TODO_CLOSED,
    TODO_EXPIRED,
    TODO_ESCALATED,
    TODO_RENEWED,
};

/* Where a fact's todo lies, which saves `apply` a search. It is kept up to date. */
struct todo_site {
    shm_ref kind;
    struct packed_list_place place; /* all zero if the todo is not stored */
};

/* The todo as the change leaves it. TODO_ADDED replaces any before it, and goes last in order. */
struct todo_changed {
    struct todo_record record;
    int64_t cause;
    struct todo_site *site;
};

struct todo_forgotten {
    struct bytes user, kind, ref;
    struct todo_site *site;
};

/* Nothing of this user's is due before `next_ms`. Any other change only brings a deadline forward.
 */
struct todo_swept {
    struct bytes user;
    int64_t next_ms;
};

extern const struct fact_type todo_changed, todo_forgotten, todo_swept;
