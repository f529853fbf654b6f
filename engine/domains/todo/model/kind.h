/*
 * A kind of todo in the segment, and the facts that change one.
 *
 * Dropping a kind only marks it, which hides it and its todos from every command. A task then
 * removes those todos and its runs (kind_drop.h). The kind keeps its name until the last has gone.
 */
#pragma once

#include "engine/core/state.h"

#define KINDS_MAX 10000
#define EVERY_KIND BYTES("*")

enum kind_on_expire { KIND_EXPIRE, KIND_CLOSE, KIND_BLOCK };
enum kind_sync { KIND_SYNC_OFF, KIND_SYNC_ON, KIND_SYNC_ADD };

/* The bits of `paused`. The first keeps a kind out of gates too. */
#define KIND_PAUSED 1U
#define KIND_GATE_PAUSED 2U

/*
 * What happens at a deadline. Readers work that out for themselves, so a new definition must not
 * change what an earlier deadline did. If a kind is redefined while any todo is overdue and not yet
 * swept, the old policy therefore stays, linked from `before`, until a later definition finds that
 * it has no use.
 */
struct kind_policy {
    int64_t since_ms; /* it governs deadlines after this */
    int64_t keep_ms;
    uint32_t on_expire;
    shm_ref before;
};

/* These change all the time, so they are kept off the cache lines that every gate reads. */
struct kind_counts {
    int64_t open;      /* as stored, so including those that are overdue */
    int64_t referrers; /* its todos in any state, and its entries in users' runs */
    int64_t second, runs_that_second;
    /* On a shard: the catalog's version that made it, and `paused` as the catalog has that. */
    int64_t born, catalog_paused;
};

/* Its name follows. */
struct kind {
    struct kind_policy policy;
    int64_t ttl_ms, quiet_ms, rate, settle_ms, dropped_ms; /* each may be UNSET */
    int32_t priority;
    uint8_t level, sync, paused, unused;
    shm_ref blocks, nodes; /* names with commas between; none means all */
    shm_ref counts;
    uint32_t serial; /* from 0, with no gaps: the last kind takes that of one that goes */
};

_Static_assert(sizeof(struct kind_policy) == 24 && sizeof(struct kind_counts) == 48 &&
                   sizeof(struct kind) == 88,
               "shared layout");

static inline bool kind_is_dropped(struct view *view, const struct root *root, shm_ref kind)
{
    return __builtin_expect(root->dropped_kinds > 0, 0) &&
           *(const int64_t *)view_fetch_at(view, kind, offsetof(struct kind, dropped_ms),
                                           sizeof(int64_t), &(int64_t){0}) != UNSET;
}

/* Finds a kind that is not dropped, or refuses and returns the status. */
hotshelf_status kind_require(struct call *call, struct bytes name, shm_ref *ref);

struct kind_policy kind_policy_at(struct view *view, shm_ref kind, int64_t due_ms);

/* Among letters, digits and `_`, only the two cases of a letter differ in just this bit. */
#define KIND_CASE_BIT ('a' ^ 'A')

bool kind_is_same_identifier(struct bytes a, struct bytes b);

/* Whether a kind's `blocks` or `nodes` has `name`, in any letter case. No list has every name. */
bool kind_list_has(struct view *view, shm_ref list, struct bytes name);

static inline const struct kind_counts *kind_peek_counts(const struct heap *heap, shm_ref kind)
{
    return heap_peek(heap, ((const struct kind *)heap_peek(heap, kind))->counts);
}

static inline struct kind_counts *kind_edit_counts(struct heap *heap, shm_ref kind)
{
    return heap_edit(heap, ((const struct kind *)heap_peek(heap, kind))->counts);
}

struct kind_defined {
    struct bytes kind, blocks, nodes;
    int64_t level, ttl_ms, on_expire, priority, keep_ms;
    int64_t sync, rate, quiet_ms, settle_ms;
};

/* Other records go on after these, so add a new field at the end of each of those, never here. */
/* clang-format off */
#define KIND_DEFINED_FIELDS                                                                        \
    FACT_NAME(struct kind_defined, kind),                                                          \
    FACT_TEXT(struct kind_defined, blocks),                                                        \
    FACT_NUMBER(struct kind_defined, level, 0, HOTSHELF_BLOCKING),                                 \
    FACT_OPTIONAL(struct kind_defined, ttl_ms, 1, DURATION_MAX_MS),                                \
    FACT_NUMBER(struct kind_defined, on_expire, 0, KIND_BLOCK),                                    \
    FACT_NUMBER(struct kind_defined, priority, INT32_MIN, INT32_MAX),                              \
    FACT_NUMBER(struct kind_defined, keep_ms, 0, DURATION_MAX_MS),                                 \
    FACT_NUMBER(struct kind_defined, sync, 0, KIND_SYNC_ADD),                                      \
    FACT_OPTIONAL(struct kind_defined, rate, 0, INT32_MAX),                                        \
    FACT_TEXT(struct kind_defined, nodes),                                                         \
    FACT_OPTIONAL(struct kind_defined, quiet_ms, 0, DURATION_MAX_MS),                              \
    FACT_OPTIONAL(struct kind_defined, settle_ms, 0, DURATION_MAX_MS)
/* clang-format on */

/* For the writer's thread: the fact that would define a kind as it is. */
struct kind_defined kind_describe(const struct view *view, shm_ref ref);

struct kind_adopted {
    struct bytes kind;
    int64_t born, catalog_paused;
};

struct kind_paused {
    struct bytes kind; /* or EVERY_KIND */
    int64_t paused;
};

struct kind_dropped {
    struct bytes kind;
    int64_t dropped_ms;
};

/* Of a dropped kind with no referrers. It frees a few earlier policies, or else the kind. */
struct kind_forgotten {
    struct bytes kind;
};

extern const struct fact_type kind_defined, kind_paused, kind_dropped, kind_forgotten, kind_adopted;

void kinds_init(struct root *root);

/* `found` has what was counted of each kind, by serial. */
void kinds_check(struct audit *audit, const struct root *root, struct kind_counts *found);
