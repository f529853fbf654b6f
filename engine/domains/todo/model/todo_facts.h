/* The facts that change and forget todos. */
#pragma once

#include "engine/domains/todo/model/todo_reply.h"

/* For the writer's thread: an entry as it is stored. */
struct todo_record todo_record_stored(struct view *view, struct bytes user,
                                      const struct todo_entry *entry);

/* Fills in a new entry, which has room for its ref. */
void todo_fill(struct heap *heap, struct todo_entry *entry, shm_ref kind,
               const struct todo_record *record);

/* Gives an entry that is open for writing the change stamp of that time. */
void todo_stamp(struct heap *heap, struct todo_entry *entry, int64_t time_ms);

/* As todo_fill(), for a todo from a checkpoint or from another shard, which keeps its stamp. */
static inline void todo_restore(struct heap *heap, struct todo_entry *entry, shm_ref kind,
                                const struct todo_record *record)
{
    todo_fill(heap, entry, kind, record);
    if (record->fields.stamp != UNSET)
        todo_stamp(heap, entry, record->fields.stamp);
}

/* The fields of such a record, but for its user. */
/* clang-format off */
#define TODO_STORED_FIELDS                                                                         \
    FACT_NAME(struct todo_record, kind),                                                           \
    FACT_NAME(struct todo_record, ref),                                                            \
    FACT_TEXT(struct todo_record, data),                                                           \
    TODO_FIELDS(struct todo_record, fields),                                                       \
    {FACT_FIELD_TEXT, offsetof(struct todo_record, reason), 0, TODO_REASON_MAX},                   \
    FACT_OPTIONAL(struct todo_record, fields.base_level, 0, HOTSHELF_BLOCKING),                    \
    FACT_OPTIONAL(struct todo_record, fields.stamp, 0, TIME_MAX_MS)
/* clang-format on */

/* All but the last are events. TODO_RENEWED only postpones the time when it is forgotten. */
enum todo_cause {
    TODO_ADDED,
    TODO_UPDATED,
    TODO_DONE,
    TODO_CLOSED,
    TODO_EXPIRED,
    TODO_ESCALATED,
    TODO_RENEWED,
};

/* Where a fact's todo is stored, which saves `apply` a search. `apply` keeps it up to date. */
struct todo_location {
    shm_ref kind;
    struct packed_list_place place; /* all zero if the todo is not stored */
};

/* The todo after the change. TODO_ADDED replaces any of that name, and goes last in the list. */
struct todo_changed {
    struct todo_record record;
    int64_t cause;
    int64_t is_direct; /* 1 for a change by a command other than TODO.SYNC; otherwise UNSET */
    struct todo_location *location;
};

struct todo_forgotten {
    struct bytes user, kind, ref;
    struct todo_location *location;
};

/* Nothing of this user's is due before `next_ms`. Only this fact postpones a list's deadline. */
struct todo_swept {
    struct bytes user;
    int64_t next_ms;
};

/* Removes a user's first few todos or, if there are none, runs. It sends no event. */
struct todos_erased {
    struct bytes user;
};

extern const struct fact_type todo_changed, todo_forgotten, todo_swept, todos_erased;
