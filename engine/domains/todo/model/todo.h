/* Todos in the segment. All of a user's todos are in one packed list, in order of creation. */
#pragma once

#include "engine/domains/todo/model/kind.h"
#include "engine/domains/todo/model/todo_constants.h"
#include "engine/values/uint48.h"

#define TODOS_PER_USER_MAX 20000

/*
 * When a direct call last changed a todo is kept as a *change stamp*: the low bits of that time, in
 * room that was spare, since a larger entry would push many lists into the next size class. Every
 * 8.7 years a stamp looks fresh again, and a run then skips its todo for as long as SETTLE.
 */
#define CHANGE_STAMP_MASK ((INT64_C(1) << 38) - 1)

/* The latest time up to now that has this stamp. */
static inline int64_t change_stamp_ms(int64_t stamp, int64_t now_ms)
{
    return now_ms - ((now_ms - stamp) & CHANGE_STAMP_MASK);
}

/* An entry of that list. With a ref of up to 12 bytes, it is the size of a cache line. */
struct todo_entry {
    uint16_t size;
    uint8_t state : 2, stamp_high : 6;
    uint8_t level : 2, escalated : 1, has_reason : 1, has_stamp : 1;
    uint8_t base_level : 2; /* one higher, so that zero is UNSET */
    shm_ref kind, data;
    union {
        uint32_t stamp_low; /* while it is open */
        shm_ref ending;
    };
    int32_t priority;
    struct uint48 version, created, start, due, last_run;
    uint16_t ref_size; /* the bytes follow */
};

/* What only a finished todo has. Its reason follows, if it has one. */
struct todo_ending {
    struct uint48 ended, forget;
    uint32_t stamp_low;
};

_Static_assert(sizeof(struct todo_entry) == 52 && sizeof(struct todo_ending) == 16,
               "shared layout");

/* Zero for an open todo. */
static inline shm_ref todo_ending_of(const struct todo_entry *entry)
{
    return entry->state == HOTSHELF_TODO_OPEN ? 0 : entry->ending;
}

static inline struct bytes todo_ref(const struct todo_entry *entry)
{
    return text_at(entry, offsetof(struct todo_entry, ref_size));
}

/* A todo's numbers, unpacked. Times may be UNSET. */
struct todo_fields {
    int64_t level, state, priority, version;
    int64_t created_ms, start_ms, due_ms;
    int64_t ended_ms, forget_ms;
    int64_t escalated; /* its deadline has passed, and left it open */
    int64_t last_run;  /* the newest run (see run.h) when a direct call last changed it */
    int64_t stamp;     /* of that change. A fact has none, but says whether its call is direct */
    /* If escalated, the level to go back to if DUE is moved. UNSET stands for its kind's level. */
    int64_t base_level;
};

/* Stored records go on after these, so add a new field at the end of each of those, never here. */
/* clang-format off */
// NOLINTBEGIN(bugprone-macro-parentheses): `member` is a path within a struct
#define TODO_FIELDS(type, member)                                                                  \
    FACT_NUMBER(type, member.level, 0, HOTSHELF_BLOCKING),                                         \
    FACT_NUMBER(type, member.state, 0, HOTSHELF_TODO_EXPIRED),                                     \
    FACT_NUMBER(type, member.priority, INT32_MIN, INT32_MAX),                                      \
    FACT_NUMBER(type, member.version, 1, UINT48_MAX),                                              \
    FACT_NUMBER(type, member.created_ms, 0, TIME_MAX_MS),                                          \
    FACT_OPTIONAL(type, member.start_ms, 0, TIME_MAX_MS),                                          \
    FACT_OPTIONAL(type, member.due_ms, 0, TIME_MAX_MS),                                            \
    FACT_OPTIONAL(type, member.ended_ms, 0, TIME_MAX_MS),                                          \
    FACT_OPTIONAL(type, member.forget_ms, 0, TIME_MAX_MS),                                         \
    FACT_NUMBER(type, member.escalated, 0, 1),                                                     \
    FACT_NUMBER(type, member.last_run, 0, UINT48_MAX)
// NOLINTEND(bugprone-macro-parentheses)
/* clang-format on */

void todo_unpack(struct view *view, const struct todo_entry *entry, struct todo_fields *fields);

/* When it next changes by itself, or UNSET. */
static inline int64_t todo_next_ms(const struct todo_fields *fields)
{
    if (fields->state != HOTSHELF_TODO_OPEN)
        return fields->forget_ms;
    return fields->escalated ? UNSET : fields->due_ms;
}

/* Moves the cursor on to a todo. Null if there is none. */
const struct todo_entry *todo_find(struct packed_list_cursor *cursor, shm_ref kind,
                                   struct bytes ref);

void todo_init(struct state *state);
