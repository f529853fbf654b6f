/* Todos in the segment, and the facts that change them. A user's todos share one shelf. */
#pragma once

#include "engine/todo/kind.h"
#include "shm/shelf.h"

#define TODOS_PER_USER_MAX 20000

/* A todo's numbers, as the rules see them. Times may be UNSET. */
struct todo_fields {
    int64_t level, state, priority, version;
    int64_t created_ms, start_ms, due_ms;
    int64_t ended_ms, forget_ms;
    int64_t escalated; /* its deadline has passed, and left it open */
};

/* A todo unpacked from its shelf. `ref` points into the entry. */
struct todo {
    struct todo_fields fields;
    struct bytes ref;
    shm_ref kind, data;
    struct shelf_place place;
};

void todo_unpack(struct view *view, const void *data, struct shelf_place place, struct todo *todo);

/* Walks on to a todo, as it is stored. */
bool todo_find(struct shelf_cursor *cursor, shm_ref kind, struct bytes ref, struct todo *todo);

enum todo_cause { TODO_ADDED, TODO_UPDATED, TODO_DONE, TODO_CLOSED, TODO_EXPIRED, TODO_ESCALATED };

static inline bool todo_overdue(const struct todo_fields *fields, int64_t now_ms)
{
    return fields->state == HOTSHELF_TODO_OPEN && !fields->escalated && now_ms >= fields->due_ms;
}

/* Gives an overdue todo the effect of its deadline, and says which that is. */
enum todo_cause todo_pass_deadline(struct view *view, struct todo *todo);

void todo_reply(struct call *call, struct bytes user, const struct todo *todo);

/* The todo as the change leaves it. TODO_ADDED replaces any todo before it, and sets `data`. */
struct todo_changed {
    struct bytes user, kind, ref;
    struct bytes data; /* none keeps what is there */
    int64_t cause;
    struct todo_fields fields;
};

struct todo_forgotten {
    struct bytes user, kind, ref;
};

extern const struct fact_type todo_changed, todo_forgotten;
extern const char *const todo_state_words[];

void todo_init(struct root *root);
void todo_check(struct audit *audit, const struct root *root);

extern const struct command todo_add, todo_done, todo_list, todo_gate;
