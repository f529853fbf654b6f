/* Each node of a cluster answers as a Redis Sentinel would, so that stock clients find the leader.
 */
#pragma once

#include "engine/command/command.h"
#include "net/failover/mailbox.h"

struct server;

/* The cluster, as a node's subscribers know it. */
struct topology {
    struct address leader; /* the last that was known; its port is zero until there is one */
    bool is_leader_up;
    struct member members[CLUSTER_MEMBERS_MAX];
    size_t member_count;
};

extern const struct command sentinel_command;

/* Refuses, as any unknown command is refused, unless the server is in a cluster. */
hotshelf_status sentinel_require_cluster(struct call *call);

/* Publishes Sentinel's events for all that differs from `announced`, and brings that up to date. */
void sentinel_announce(struct server *server, struct topology *announced);
