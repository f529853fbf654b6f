/* A kind of todo in the segment, and the facts that change one. Kinds are never removed. */
#pragma once

#include "engine/core/state.h"

#define KINDS_MAX 10000
#define EVERY_KIND BYTES("*")

enum kind_on_expire { KIND_EXPIRE, KIND_CLOSE, KIND_BLOCK };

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
    int64_t open; /* as stored, so including those that are overdue */
    int64_t second, runs_that_second;
};

/* Its name follows. */
struct kind {
    struct kind_policy policy;
    int64_t ttl_ms, quiet_ms, rate; /* each may be UNSET */
    int32_t priority;
    uint8_t level, sync, paused, unused;
    shm_ref blocks, nodes; /* names with commas between; none means all */
    shm_ref counts;
    uint32_t serial; /* from 0, in order of definition */
};

_Static_assert(sizeof(struct kind_policy) == 24 && sizeof(struct kind_counts) == 24 &&
                   sizeof(struct kind) == 72,
               "shared layout");

/* Finds a kind, or refuses and returns the status. */
hotshelf_status kind_require(struct call *call, struct bytes name, shm_ref *ref);

struct kind_policy kind_policy_at(struct view *view, shm_ref kind, int64_t due_ms);

/* Whether a kind's `blocks` or `nodes` has `name`, in any letter case. No list has every name. */
bool kind_list_has(struct view *view, shm_ref list, struct bytes name);

static inline struct kind_counts *kind_edit_counts(struct heap *heap, shm_ref kind)
{
    return heap_edit(heap, ((const struct kind *)heap_peek(heap, kind))->counts);
}

struct kind_defined {
    struct bytes kind, blocks, nodes;
    int64_t level, ttl_ms, on_expire, priority, keep_ms;
    int64_t sync, rate, quiet_ms;
};

struct kind_paused {
    struct bytes kind; /* or EVERY_KIND */
    int64_t paused;
};

extern const struct fact_type kind_defined, kind_paused;

void kinds_init(struct root *root);

/* `open` is how many open todos were found of each kind, by serial. */
void kinds_check(struct audit *audit, const struct root *root, int64_t *open);
