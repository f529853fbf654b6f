/*
 * A whole node, as `hotshelf serve` and an embedded engine run it: a server, its replication and,
 * with etcd, its membership of a cluster. One thread opens it, calls server_run(), and closes it.
 */
#pragma once

#include "net/failover/membership.h"
#include "net/replication/replication.h"
#include "net/server/restart/server_handover.h"
#include "net/server/turns/server_run.h"

struct node_options {
    struct server_options server;
    struct replication_options replication;
    struct mailbox *mailbox; /* to the thread that talks to etcd; null without etcd */
};

/* It must not be moved while it is open. */
struct server_node {
    struct server *server;
    struct replication *replication;
    struct membership membership; /* unused without etcd */
};

/*
 * Recovers the data, or repairs it (see repair.h), and starts listening. After a failure there is
 * nothing to close.
 */
int node_open(struct server_node *node, const struct node_options *options,
              struct failure *failure);

/* For a node whose server is paused. It is then fit only for an exec, or to be closed. */
void node_hand_over(struct server_node *node, struct handover *handover);

/* In place of node_open(), after that exec. */
int node_take_over(struct server_node *node, const struct node_options *options,
                   struct handover *handover, struct failure *failure);

void node_close(struct server_node *node);
