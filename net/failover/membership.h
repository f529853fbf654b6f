/*
 * A node's membership of a cluster, on the server's thread. It reports the node's state to the
 * thread that talks to etcd, and makes the node lead or follow as that thread's answers say.
 */
#pragma once

#include "net/failover/topology.h"
#include "shm/base/failure.h"

struct handover;
struct replication;
struct server;

struct membership {
    struct server *server;
    struct replication *replication;
    struct mailbox *mailbox;
    int wake_fd; /* for the other thread to write to */

    /* This thread's copies of what is in the mailbox. */
    struct cluster_wish to_etcd;
    struct cluster_news from_etcd;

    int64_t lease_until_ms;    /* as the leader, as far as etcd has said */
    uint64_t granted_epoch;    /* the last in which it was told to lead */
    struct address leader;     /* the last that was known, for clients */
    struct topology announced; /* as subscribers have been told it */

    /* To notice a disk that hangs. */
    uint64_t seen_syncs;
    int64_t syncing_since_ms;
};

/* Sets replication's hooks. The membership must stay where it is until replication_destroy(). */
void membership_init(struct membership *membership, struct server *server,
                     struct replication *replication, struct mailbox *mailbox);

/*
 * Before replication_hand_over(). The exec ends the other thread wherever it is, which is like an
 * answer from etcd that gets lost.
 */
void membership_hand_over(struct membership *membership, struct handover *handover);

/* The leader, if etcd has lately said that it has its lease, or this node is in touch with it. */
const struct member *membership_live_leader(const struct membership *membership);

struct topology membership_topology(const struct membership *membership);

/*
 * For a node that has not joined: waits for etcd to say which other node than `self` leads, and
 * gives the address of its relay. -EAGAIN if there is none, or etcd does not answer.
 */
int membership_find_leader(struct mailbox *mailbox, uint64_t self, struct address *relay,
                           struct failure *failure);
