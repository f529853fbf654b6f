/*
 * A domain is one kind of data with its rules: todos, boards, and so on. The rest of the engine
 * knows a domain only through this struct, and its group of commands.
 */
#pragma once

#include "engine/core/state.h"

struct call;
struct command_group;
struct saver;
struct sharded_form;
struct task;

/* A domain's number is the high byte of its opcodes, and its place in a checkpoint. */
enum domain_number {
    DOMAIN_CLOCK = 1,
    DOMAIN_TODO,
    DOMAIN_BOARD,
    DOMAIN_ZSET,
    DOMAIN_COUPON,
    DOMAIN_EVENTS,
    DOMAIN_SOURCE,
    DOMAIN_SHARD,
};

#define DOMAINS DOMAIN_SHARD

/* A domain's part of a checkpoint: see saver.h. */
struct saved_form {
    void (*save)(struct saver *saver, shm_ref root, shm_ref subject);
    const struct fact_type *const *records; /* all that it may hold, facts included */
    size_t record_count;
};

struct domain {
    const struct fact_type *const *facts;
    size_t fact_count;
    const struct task *const *tasks;
    size_t task_count;
    const struct saved_form *saved;
    size_t private_size; /* of what the writer keeps for it: see writer_private() */

    /* These are optional. */
    const struct sharded_form *sharded; /* if it has keys: see sharded_form.h */
    void (*init)(struct state *state);
    void (*check)(struct audit *audit, const struct root *root);
    /* Offers every object that `check` claims: see defrag_walk.h. */
    void (*defrag)(struct defrag_walk *walk, struct state *state);
    /* Adds what its data will yet need to the promise: see margins.h. */
    void (*promise)(const struct state *state, struct margins *margins);
    /* For USER.ERASE, inside its savepoint: emits the facts after which no record has the name. */
    hotshelf_status (*erase_user)(struct call *call, struct bytes user);
    /* The engine's time has just been brought back. */
    void (*rewound)(struct state *state);
    /* The changes since that undo position are rolled back or, with zero, the state is ending. */
    void (*forget)(struct state *state, uint64_t since);
};

#define TASKS(array) .tasks = (array), .task_count = COUNT_OF(array)
#define FACTS(array) .facts = (array), .fact_count = COUNT_OF(array)

/*
 * runtime/domains.c defines these three, and they are the only symbols by which a folder reaches
 * those that come after it. Readers use only the last two, and so link no more of a domain.
 */
extern const struct domain *const state_domains[DOMAINS]; /* in the order of their numbers */
extern const struct command_group *const domain_commands[DOMAINS];
extern const struct fact_type *const event_facts[]; /* those with an event form; ends with null */
