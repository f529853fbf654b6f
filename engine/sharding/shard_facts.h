/* The facts that make a node a shard, and change what shard.h describes. */
#pragma once

#include "engine/core/shard.h"

#define ARRIVALS_KEPT 4096
#define ORDERED_TOPICS 3 /* all but that of mirrors */

/* Its struct is the whole struct shard_state. */
extern const struct fact_type shard_changed;

struct slots_changed {
    int64_t first, last, are_served;
};

struct move_ended {
    int64_t source, id;
};

/*
 * Slots have come from another shard. In each topic, their events with ids above `after` here
 * follow those with ids up to `through` there.
 */
struct arrival {
    int64_t number; /* from 1 */
    int64_t source;
    int64_t after[ORDERED_TOPICS], through[ORDERED_TOPICS];
};

extern const struct fact_type move_ended, slots_arrived;

/* For applying the fact of that name, which the domain `shard` has. False on a lone node. */
bool shard_put_slots(struct state *state, const struct slots_changed *fact);

/* Emits shard_changed. */
hotshelf_status shard_store(struct call *call, const struct shard_state *next);
