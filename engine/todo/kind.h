/* A kind of todo in the segment, and the fact that defines one. Kinds are never removed. */
#pragma once

#include "engine/state.h"

enum kind_on_expire { KIND_EXPIRE, KIND_CLOSE, KIND_BLOCK };

/*
 * What happens at a deadline. A reader works that out for itself, so a later definition must not
 * change what an earlier deadline did: a kind remembers the policies that it used to have.
 */
struct kind_policy {
    int64_t since_ms; /* it governs deadlines after this */
    int64_t keep_ms;
    uint32_t on_expire;
    shm_ref before;
};

/* Its name follows. */
struct kind {
    struct kind_policy policy;
    int64_t ttl_ms; /* or UNSET */
    int32_t priority;
    uint32_t level;
    shm_ref blocks; /* actions with commas between; none means every action */
    uint32_t unused;
};

_Static_assert(sizeof(struct kind_policy) == 24 && sizeof(struct kind) == 48, "shared layout");

/* Finds a kind, or refuses and returns the status. */
hotshelf_status kind_require(struct call *call, struct bytes name, shm_ref *ref);

struct kind_policy kind_policy_at(struct view *view, shm_ref kind, int64_t due_ms);
bool kind_blocks(struct view *view, const struct kind *kind, struct bytes action);

void kind_check(struct audit *audit, shm_ref ref, void *context);

extern const char *const kind_level_words[];
extern const struct fact_type kind_defined;
extern const struct command kind_define;
