/*
 * What time does to a todo. One rule serves three callers: a read works out an overdue todo's
 * fields for itself, a write first stores them for the todo that it touches, and the sweep stores
 * and announces the rest.
 */
#pragma once

#include "engine/domains/todo/tasks/draft.h"

static inline bool deadline_passed(const struct todo_fields *fields, int64_t now_ms)
{
    return fields->state == HOTSHELF_TODO_OPEN && now_ms >= todo_next_ms(fields);
}

/* A stored todo's fields as of the call's time. False if it is forgotten by then. */
bool deadline_read(struct call *call, const struct todo_entry *entry, struct todo_fields *fields);

/* Stores the effect of a stored todo's deadline, if that has passed. */
hotshelf_status deadline_catch_up(struct call *call, struct draft *draft);

/* The same for a deadline that was already past when it was given, and so takes effect now. */
hotshelf_status deadline_apply_late(struct call *call, struct draft *draft);

extern const struct task deadline_sweep;
