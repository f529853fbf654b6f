/* The cluster as Sentinel clients are told of it: its nodes by address, and which of them leads. */
#pragma once

#include "net/failover/mailbox.h"

struct topology {
    struct address leader; /* the last that was known; its port is zero until there is one */
    bool is_leader_up;
    struct member members[CLUSTER_MEMBERS_MAX];
    size_t member_count;
};

/* Adds the nodes that etcd lists. Two with one address become one, which is healthy if both are. */
void topology_add_members(struct topology *topology, const struct cluster_news *from_etcd);

/* Null if no node has that address. */
const struct member *topology_find(const struct topology *topology, const struct address *address);
