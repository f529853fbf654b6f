/*
 * The users who have been erased, and whose events may still have their names. Reads blank those
 * events at once. Later each node blanks them for good, in a purge (engine/runtime/purge.h), and
 * only then forgets the user here. So which users are left differs from node to node, but no reply
 * shows that.
 *
 * Erasures are purged in rounds, which the leader ends by the clock. An erasure is *ripe* once its
 * own round and the next have ended. Until then its `user.erased` events keep the name, which so
 * is there for a round at least, and for two at most.
 */
#pragma once

#include "engine/core/state.h"
#include "engine/values/topic.h"

#define ERASURE_ROUND_MS (DAY_MS / 2)

struct erasures {
    struct index users;
    int64_t round;
    int64_t round_ends_ms; /* UNSET if all are ripe */
    uint32_t unripe[2];    /* how many, by the lowest bit of their round */
};

/* The user's name follows. The numbers are of each topic's newest event. */
struct erasure {
    int64_t round;
    int64_t before[TOPICS], after[TOPICS]; /* its `user.erased` events */
};

_Static_assert(sizeof(struct erasures) == 40 && sizeof(struct erasure) == 72, "shared layout");

/* The latest round whose erasures are ripe. */
static inline int64_t erasures_ripe_round(const struct erasures *erasures)
{
    return erasures->round - 2;
}

static inline bool erasures_have_ripe(const struct erasures *erasures)
{
    return erasures->users.count > erasures->unripe[0] + erasures->unripe[1];
}

/* For any reader: whether this event of that user's is to be replied blank. */
bool erasures_hide(struct view *view, const struct erasures *erasures, struct bytes user,
                   uint32_t topic, uint64_t number);

const struct erasures *erasures_peek(const struct state *state);

/* For a purge of the erasures up to a round: whether it is to blank this event. */
bool erasures_purge(struct state *state, int64_t round, struct bytes user, uint32_t topic,
                    uint64_t number);

/* One step of the heap's, in a scan of `users`: forgets one such erasure, or else moves on. */
bool erasures_forget_next(struct state *state, int64_t round, uint32_t *cursor);

/*
 * Without a tenant, it notes the erasure and is an event in each topic. With one, it follows that,
 * and is an event which that tenant sees in the coupon topic.
 */
struct user_erased {
    struct bytes user, digest, tenant;
};

struct erasure_round_ended {
    int64_t round;
};

extern const struct fact_type user_erased, erasure_round_ended;

/* These emit the former. The second comes after the first, and tells each tenant only once. */
hotshelf_status erasures_announce(struct call *call, struct bytes user);
hotshelf_status erasures_tell_tenant(struct call *call, struct bytes user, struct bytes tenant);

/* For a checkpoint: these records are listed in events_checkpoint.c. */
extern const struct fact_type erasures_begun, erasure_kept;
struct saver;
void erasures_save(struct saver *saver, const struct erasures *erasures);

void erasures_init(struct erasures *erasures);
void erasures_rewound(struct state *state);
void erasures_check(struct audit *audit, const struct erasures *erasures);
