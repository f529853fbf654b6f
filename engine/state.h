/* The engine's state: one root in the segment, and the domains that hang from it. */
#pragma once

#include "engine/command.h"
#include "engine/fact.h"
#include "shm/index.h"

/*
 * Raise this with any change to a struct in the segment or the rings, or to the rules of a read.
 * Attached libraries of another layout then ask the server instead of reading for themselves.
 */
#define STATE_LAYOUT 1

struct root {
    int64_t time_ms; /* of the latest change, or of a manual clock */
    uint64_t manual_clock;

    struct index kinds;
    struct index todos; /* a shelf for each user */

    struct index boards;
    struct index zsets;

    struct index coupons;
    struct index wallets; /* a shelf for each user */
    int64_t last_grant;
    uint32_t last_coupon;
    uint32_t unused;
};

_Static_assert(sizeof(struct root) == 128, "shared layout");

struct state {
    struct heap heap;
    const struct root *root; /* always the latest */
};

/* All that the rest of the engine knows of a domain. */
struct domain {
    struct command_group commands;
    const struct fact_type *const *facts;
    size_t fact_count;
    void (*init)(struct root *root);
    void (*check)(struct audit *audit, const struct root *root);
};

#define COMMANDS(title, array) .commands = {(title), (array), COUNT_OF(array)}
#define FACTS(array) .facts = (array), .fact_count = COUNT_OF(array)

/* In the order of their numbers, from 1, in opcodes and fact codes. */
#define DOMAINS 5
extern const struct domain clock_domain, todo_domain, board_domain, zset_domain, coupon_domain;
extern const struct domain *const state_domains[DOMAINS];

/* The state must not move afterwards. */
int state_create(struct state *state, size_t memory_bytes, bool manual_clock,
                 struct failure *failure);
void state_destroy(struct state *state);

static inline struct root *state_edit_root(struct state *state)
{
    return heap_edit(&state->heap, state->heap.segment.header->root);
}

/* Applies a batch of stored facts. Fails with -EBADMSG, -ENOTSUP or -ENOMEM. */
int state_replay(struct state *state, struct bytes facts);

/* Runs every validator. Returns null, or what is wrong. */
const char *state_check(struct state *state);

/*
 * The one read path, for any view in any process. `clock_ms` matters only to a COMMAND_TIMED read.
 * If the view is lapped afterwards, the reply is to be thrown away.
 */
hotshelf_status state_read(struct view *view, const struct request *request, int64_t clock_ms,
                           struct reply *reply);
