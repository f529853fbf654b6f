/* A big leaderboard, the loads on it, and a model of what it must hold. Peers have a sorted set. */
#pragma once

#include "perf/harness/comparison.h"

#define COURIERS_STEP 5000 /* a usual increment: some thousands of places */

struct couriers {
    const char *board, *prefix;
    bool is_set;
    int digits; /* in a name */
    struct courier *each;
};

/* Gives a side its members. For redis-benchmark, hotshelf too has a set, with that tool's names. */
void couriers_fill(struct side *side, bool for_redis_benchmark);

/* Works out the ranks that reads are checked against, until the next update. */
void couriers_rank_model(struct side *side);

/* Reads the whole board back, and compares it with the model. Reads can be checked after this. */
void couriers_verify(struct side *side);

/* Reads it back, and returns by how much its scores add up to more than the model's. */
int64_t couriers_surplus(struct side *side);

void couriers_free(struct side *side);

/* Checks a rank, from 1, which ties leave some choice in. */
void couriers_check_rank(const struct side *side, uint32_t member, int64_t rank);

extern const struct load couriers_updates, couriers_ranks, couriers_tops;
