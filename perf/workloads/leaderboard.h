/* A big leaderboard, the loads on it, and a model of what it must hold. Peers have a sorted set. */
#pragma once

#include "perf/harness/comparison.h"
#include "perf/harness/library.h"

#define LEADERBOARD_STEP 5000 /* a usual increment: some thousands of places */

struct leaderboard {
    const char *board, *prefix;
    bool is_set;
    int digits; /* in a name */
    struct courier *each;
    struct key_queue to_update;
};

/* Loads the members. For redis-benchmark, hotshelf too gets a set, with names in its format. */
void leaderboard_fill(struct side *side, bool for_redis_benchmark);

/* The same, for tables of steps. */
void leaderboard_fill_board(struct side *side);
void leaderboard_fill_set(struct side *side);

/* For one of several boards on the same target. */
void leaderboard_fill_named(struct side *side, const char *name);

/* Works out the ranks that reads are checked against, until the next update. */
void leaderboard_rank_model(struct side *side);

/* Reads the whole board back, and compares it with the model. Reads can be checked after this. */
void leaderboard_verify(struct side *side);

/* Reads it back, and returns by how much its scores add up to more than the model's. */
int64_t leaderboard_surplus(struct side *side);

void leaderboard_free(struct side *side);

/* Checks a rank, counted from 1. A tied member may have any rank of its group. */
void leaderboard_check_rank(const struct side *side, uint32_t member, int64_t rank);

extern const struct load leaderboard_updates, leaderboard_ranks, leaderboard_tops;

#define RANKS_AT_ONCE 64

/* Asks an attached handle for so many ranks: in one call, if its library has that call. */
void leaderboard_ask_ranks(const struct side *side, const struct library *library,
                           hotshelf *attached, unsigned short random[3]);
