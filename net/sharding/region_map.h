/*
 * The map of a far region. Nobody decides it: each remote follower says in etcd which slots its own
 * copy has, and every node puts those claims together in the same way.
 */
#pragma once

#include "net/sharding/map_store.h"

/*
 * Posts a map unless etcd fails. It also returns an error for a node that it had to leave out.
 * `cluster` is that of this node's data, or zero.
 */
int region_map_read(struct map_store *store, int64_t cluster, struct failure *failure);

#define REGION_NODES                                                                               \
    "remotes/" /* then a node's id; the value is the node, and a map of its shard */
