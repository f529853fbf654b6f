/*
 * The thread that talks to etcd. It keeps this node's lease, watches the cluster's keys, and takes
 * the lead when that is vacant and this node is known to have all that was committed.
 *
 * The lease only says when to fail over. Data is safe for two other reasons: a node takes over by a
 * compare-and-swap of the record that names it, and the old leader cannot commit without that node.
 */
#pragma once

#include "net/failover/mailbox.h"
#include "shm/base/failure.h"

#define ELECTION_LEASE_SECONDS 3
#define ELECTION_LEASE_SECONDS_MIN 2 /* etcd's */
#define ELECTION_LEASE_SECONDS_MAX 60

struct election;
struct etcd_login;

/* The thread is idle until a server has posted to the mailbox, and takes no signals. `shard` may be
 * null. */
int election_start(struct election **result, const char *urls, struct etcd_login *login,
                   const char *name, const char *shard, int64_t lease_seconds,
                   struct failure *failure);

struct mailbox *election_mailbox(struct election *election);

/* After the server has closed. Revokes the lease, so that nobody waits for it to expire. */
void election_stop(struct election *election);
