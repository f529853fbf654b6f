/*
 * The shard simulator: three or four real engines on simulated disks, with the couriers, the
 * clients and the map between them simulated too. A seed decides everything.
 *
 * A run has a time of faults, and then heals. Every request that an engine has run is kept in a
 * history, from which each recovery strikes what it has lost. At the end, a plain model must
 * explain what is left of it for coupons (grant_model.h), and a lone engine for the rest (twin.h).
 */
#pragma once

#include "net/routing/shard_map.h"
#include "simulation/shards/couriers.h"
#include "simulation/shards/workload.h"

#define CATALOG 0 /* the first node founds the cluster */

/* A long run in which one of these never came up has stopped testing it. */
#define COUNTS(X)                                                                                  \
    X(requests, "requests")                                                                        \
    X(grants, "grants")                                                                            \
    X(repeats, "repeated claims")                                                                  \
    X(sold_out, "refusals for stock")                                                              \
    X(day_sold_out, "for daily stock")                                                             \
    X(limited, "for a user's limits")                                                              \
    X(stalls, "stalls")                                                                            \
    X(own_pauses, "pauses away from the catalog")                                                  \
    X(erasures, "erasures")                                                                        \
    X(fed, "requests of a sink")                                                                   \
    X(moves, "moves")                                                                              \
    X(long_moves, "of several pages")                                                              \
    X(kept_moves, "moves that the map refused")                                                    \
    X(lost_decisions, "lost answers of the map")                                                   \
    X(messages, "messages")                                                                        \
    X(late_messages, "late or repeated")                                                           \
    X(damaged_messages, "damaged")                                                                 \
    X(crashes, "crashes")                                                                          \
    X(crashes_in_moves, "in a move")                                                               \
    X(lost_requests, "requests lost in them")                                                      \
    X(replays, "recoveries compared")                                                              \
    X(from_checkpoints, "of them from a checkpoint")                                               \
    X(day_ends, "day ends")

struct statistics {
#define DECLARE(name, words) uint64_t name;
    COUNTS(DECLARE)
#undef DECLARE
    uint64_t accepted[PATTERNS_MAX];
    uint64_t digest; /* to show that a seed repeats itself */
};

/* Each is a chance in a thousand: of a tick, or for `message` of one that is sent. */
struct odds {
    uint32_t crash, cut, message, slow_disk, move, catalog_write;
};

struct run {
    uint64_t seed;
    struct statistics *statistics;
    struct random random;
    struct command_table table;
    struct answer answer; /* of run_ask() */
    int64_t wall_ms, steady_ms;
    bool is_traced;
    struct odds odds;

    uint32_t node_count;
    struct node nodes[NODES_MAX];
    struct shard_map *map;
    struct network network;
    struct workload workload;
    GArray *history; /* of struct step */
};

#define FOR_EACH_NODE(node, run)                                                                   \
    for (struct node * (node) = (run)->nodes; (node) < (run)->nodes + (run)->node_count; (node)++)

/* A cluster whose first shard has all the slots. */
struct run *run_create(uint64_t seed, struct statistics *statistics);
void run_destroy(struct run *run);

/* How many records a message may have, in every engine. Zero leaves that to them. */
void run_limit_messages(size_t records);

/* Time passes, and each node, courier and client takes a turn. */
void run_tick(struct run *run, int64_t passed_ms);

/* Ends the process, naming the seed. */
__attribute__((format(printf, 2, 3))) _Noreturn void run_fail(const struct run *run,
                                                              const char *format, ...);
#define EXPECT(run, holds, ...) ((holds) ? (void)0 : run_fail(run, __VA_ARGS__))

/* With HOTSHELF_TRACE in the environment, prints a line. */
__attribute__((format(printf, 2, 3))) void run_trace(const struct run *run, const char *format,
                                                     ...);

/* Runs a command at once, on the latest state. The reply lasts until the next. */
__attribute__((format(printf, 3, 4))) const hotshelf_value *
run_ask(struct run *run, struct node *node, const char *format, ...);

static inline uint32_t run_below(struct run *run, uint64_t bound)
{
    return random_below(&run->random, bound);
}

static inline bool run_chance(struct run *run, uint32_t in_a_thousand)
{
    return in_a_thousand > 0 && run_below(run, 1000) < in_a_thousand;
}

static inline struct node *run_owner_of(struct run *run, struct bytes key)
{
    return &run->nodes[run->map->owners[hash_slot_of(key)]];
}
