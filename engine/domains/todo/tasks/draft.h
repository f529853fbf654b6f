/* The writer's working copy of a todo: copied from its list or made new, changed, then emitted. */
#pragma once

#include "engine/core/writer.h"
#include "engine/domains/todo/model/todo_due.h"

struct draft {
    struct todo_record record;
    struct todo_location location;
    bool is_direct; /* the next change is a direct call's */
};

static inline const struct kind *draft_kind(const struct call *call, const struct draft *draft)
{
    return heap_peek(&call->writer->state.heap, draft->location.kind);
}

static inline bool draft_is_dropped(const struct call *call, const struct draft *draft)
{
    return kind_is_dropped(call->view, call->root, draft->location.kind);
}

static inline bool draft_is_stored(const struct draft *draft)
{
    return draft->location.place.part != 0;
}

/* Copies the todo that a cursor of the latest view has just returned. */
void draft_copy(struct draft *draft, struct call *call, struct bytes user,
                const struct packed_list_cursor *cursor);

/* Makes it an open todo with its kind's defaults. Only its names and its version stay. */
void draft_open(struct draft *draft, struct call *call, int64_t start_ms);

/*
 * Sets the deadline, at which the kind's policy will apply again. If the todo was escalated and the
 * new deadline is in the future, it goes back to its earlier level.
 */
void draft_set_due(struct draft *draft, const struct call *call, int64_t due_ms);

/* A level that is set on an escalated todo stays, even if the deadline is moved later. */
void draft_set_level(struct draft *draft, int64_t level);

void draft_finish(struct draft *draft, struct call *call, hotshelf_todo_state state);

/* Whether any field that an update can set is not as it was. */
bool draft_differs(const struct draft *draft, const struct todo_record *before);

/* These refuse a timed todo with no deadline, and a new todo if `todos` is a user's limit. */
hotshelf_status draft_check_timed(const struct draft *draft, struct call *call);
hotshelf_status draft_check_room(const struct draft *draft, struct call *call, uint32_t todos);

/* Refuses a deadline that is before START. */
hotshelf_status draft_check_start(const struct draft *draft, struct call *call);

/* Stores it, under the next version unless the cause is TODO_RENEWED. */
hotshelf_status draft_emit(struct draft *draft, struct call *call, enum todo_cause cause);
hotshelf_status draft_forget(struct draft *draft, struct call *call);

/*
 * Forgets a stored todo whose KEEP has passed, or whose kind is dropped. If it is still stored as
 * open, its end is announced in the same step, which so needs no memory for long.
 */
hotshelf_status draft_reclaim(struct draft *draft, struct call *call);

/* Lets a cursor go on after its todo has been forgotten. False if the list has gone with it. */
static inline bool draft_pass_forgotten(struct packed_list_cursor *cursor)
{
    cursor->place.size = 0;
    return --cursor->entries > 0;
}

/* Stores the effect of a stored todo's deadline, if that has passed. */
hotshelf_status draft_catch_up(struct call *call, struct draft *draft);

/* The same for a deadline that was already past when it was given, and so takes effect now. */
hotshelf_status draft_apply_late_deadline(struct call *call, struct draft *draft);
