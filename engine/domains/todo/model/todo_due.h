/*
 * What a passed deadline does to a todo. One rule serves three callers: a read applies it to its
 * own copy of an overdue todo, a write first stores the result for the todo that it touches, and
 * the sweep stores it for the rest.
 */
#pragma once

#include "engine/domains/todo/model/todo_facts.h"

static inline bool todo_is_overdue(const struct todo_fields *fields, int64_t now_ms)
{
    return fields->state == HOTSHELF_TODO_OPEN && now_ms >= todo_next_ms(fields);
}

/* Changes an overdue todo's fields as `policy` says, as of `at_ms`. The version stays. */
enum todo_cause todo_due_apply(struct todo_fields *fields, struct kind_policy policy,
                               int64_t at_ms);

/* The same as of the deadline itself, under the policy that the kind had then. */
enum todo_cause todo_due_apply_on_time(struct view *view, shm_ref kind, struct todo_fields *fields);

/* A stored todo's fields as of the call's time. False if it is forgotten by then, or dropped. */
bool todo_fields_now(struct call *call, const struct todo_entry *entry, struct todo_fields *fields);
