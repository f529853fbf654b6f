/*
 * Every change that is ever made to the map. Each is a map_edit, whose context is named here, and
 * leaves the map as it was unless it returns 1.
 */
#pragma once

#include "net/sharding/map_store.h"

struct map_member {
    const char *name;
    struct shard_status status;
};

/*
 * For a leader, with a struct map_member: founds the cluster, or adds its shard. If etcd has lost
 * changes, it puts back what the shard's own data says.
 */
map_edit map_enter;

struct map_decision {
    int64_t cluster, source;
    int64_t id, first, last, target;
    bool is_ready;   /* the target has confirmed */
    bool has_moved;  /* the outcome */
    int64_t version; /* of the map that has it */
};

/* Decides a move, or finds how it has been decided. */
map_edit map_decide;

struct map_drain {
    const char *name;
    bool is_drained;
};

map_edit map_drain;
