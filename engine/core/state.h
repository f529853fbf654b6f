/* The engine's state: one root in the segment, and the domains that hang from it. */
#pragma once

#include "engine/command/command.h"
#include "engine/core/fact.h"
#include "shm/containers/packed_list.h"

/*
 * Raise this with any change to a struct in the segment or the rings, or to the rules of a read.
 * Attached libraries of another layout then ask the server instead of reading for themselves.
 */
#define STATE_LAYOUT 4

struct root {
    int64_t time_ms; /* of the latest change, or of a manual clock */
    uint32_t manual_clock;
    shm_ref topics;

    struct packed_lists todos; /* by user */
    uint64_t all_kinds_paused;
    struct index kinds;
    struct tree kinds_by_name;
    struct packed_lists runs; /* of reconciling, by user */
    int64_t last_run;

    struct index boards;
    struct index zsets;

    struct index coupons;
    struct packed_lists wallets; /* by user */
    int64_t last_grant;

    shm_ref board_lists, key_lists, coupon_lists; /* what most reads have no use for */
    uint32_t unused;
    int64_t ids_epoch; /* in which ids were last skipped, or zero: see id_skip.h */
};

_Static_assert(sizeof(struct root) == 272, "shared layout");

struct state_options {
    size_t memory_bytes;
    uint64_t events_kept; /* by each topic */
    bool manual_clock;
};

struct state {
    struct heap heap;
    const struct root *root; /* always the latest */
    uint64_t events_kept;
    struct bytes applying; /* the fact in hand, as the log has it */
};

/* Some work that the timers do: see scheduler.h. */
struct task {
    /* When it is next due, or UNSET. Zero is at once. */
    int64_t (*next_due_ms)(struct writer *writer);
    /* Takes it a step further, and counts up `work`. */
    hotshelf_status (*run)(struct call *call, size_t *work);
    bool ends_futures;
    bool hurries; /* once late, it takes more of each turn than requests do */
};

struct saver;

/* A domain's part of a checkpoint: see saver.h. */
struct saved_form {
    void (*save)(struct saver *saver, shm_ref root, shm_ref subject);
    const struct fact_type *const *records; /* all that it may hold, facts included */
    size_t record_count;
};

/* All that the rest of the engine knows of a domain. */
struct domain {
    struct command_group commands;
    const struct fact_type *const *facts;
    size_t fact_count;
    void (*init)(struct state *state);
    void (*check)(struct audit *audit, const struct root *root);
    const struct task *const *tasks;
    size_t task_count;
    const struct saved_form *saved;
};

#define COMMANDS(title, array) .commands = {(title), (array), COUNT_OF(array)}
#define TASKS(array) .tasks = (array), .task_count = COUNT_OF(array)
#define FACTS(array) .facts = (array), .fact_count = COUNT_OF(array)

/* In the order of their numbers, from 1, in opcodes and fact codes. */
#define DOMAINS 6
extern const struct domain clock_domain, todo_domain, board_domain, zset_domain, coupon_domain,
    events_domain;
extern const struct domain *const state_domains[DOMAINS];

/* The state must not move afterwards. */
int state_create(struct state *state, const struct state_options *options, struct failure *failure);
void state_destroy(struct state *state);

static inline struct root *state_edit_root(struct state *state)
{
    return heap_edit(&state->heap, state->heap.segment.header->root);
}

/* Null if this release has no such fact. */
const struct fact_type *state_fact_type(uint8_t code);

/* Takes stored facts off `facts` as it applies them. Fails with -EBADMSG, -ENOTSUP or -ENOMEM. */
int state_replay(struct state *state, struct bytes *facts);

/* The same for a few of them. Once the heap takes images, it may also fail with -EAGAIN. */
int state_replay_some(struct state *state, struct bytes *facts);

/* Clears the lazy-free queue, and runs every validator. Returns null, or what is wrong. */
const char *state_check(struct state *state);

/*
 * The one read path, for any view in any process. `clock_ms` matters only to a COMMAND_TIMED read.
 * If the view is lapped afterwards, the reply is to be thrown away.
 */
hotshelf_status state_read(struct view *view, const struct request *request, int64_t clock_ms,
                           struct reply *reply);
