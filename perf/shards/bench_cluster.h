/* An etcd, and shards of one node each that sync every write. The first has the catalog. */
#pragma once

#include "engine/values/hash_slot.h"
#include "perf/harness/comparison.h"

#define CLUSTER_SHARDS_MAX 8

struct bench_cluster {
    struct target etcd;
    char *url;
    size_t count;
    struct side shards[CLUSTER_SHARDS_MAX];
    const char *flags[CLUSTER_SHARDS_MAX][12];
};

void cluster_start(struct bench_cluster *cluster, const struct settings *settings, size_t count);
void cluster_stop(struct bench_cluster *cluster);

struct move_figures {
    double seconds; /* until the target served the slots */
    int64_t pause_ms;
};

/* Returns once the source has deleted its copy. */
struct move_figures cluster_move(struct bench_cluster *cluster, struct slot_range slots,
                                 size_t source, size_t target);

/* A shard's equal share of the slots; and moves the others' there from the first. */
struct slot_range cluster_share(const struct bench_cluster *cluster, size_t shard);
void cluster_balance(struct bench_cluster *cluster);

/* They start on one core. This shares out all but the load's among them. */
void cluster_spread_over_cores(const struct bench_cluster *cluster);

/* The next user from `*number` on who is in those slots. Moves `*number` past that one. */
hotshelf_value cluster_next_user(struct slot_range slots, uint32_t *number, char text[NAME_SIZE]);
