/*
 * A server as a leader or a follower. The server calls this through replication_hooks.h, and this
 * calls failover through failover_hooks.h. role.h has the changes from one role to another.
 */
#pragma once

#include "net/replication/failover_hooks.h"
#include "net/replication/replication_options.h"

struct handover;
struct replication;
struct server;

/* Right after server_create(). Sets the server's hooks. Null without memory. */
struct replication *replication_create(struct server *server,
                                       const struct replication_options *options);

/* For a node with etcd, before it starts. */
void replication_set_failover(struct replication *replication, struct failover_hooks failover);

/* Reads the stored role, has the server recover in that role, and takes it up. */
int replication_start(struct replication *replication, struct failure *failure);

/*
 * After server_hand_over(). In the successor, it takes the place of replication_start(). The role
 * and the lease go on, while the relay and any connection to a leader are made anew.
 */
void replication_hand_over(struct replication *replication, struct handover *handover);

/* Before server_close_loop(), and after it. */
void replication_disconnect(struct replication *replication);
void replication_destroy(struct replication *replication);

/* For failover */

/* Null without etcd. */
struct membership *replication_membership(const struct replication *replication);

struct replication_summary {
    uint64_t node, epoch_seen;
    const char *host; /* as in the options */
    uint16_t relay_port;
    bool was_follower;           /* when it last ran */
    bool is_follower, is_leader; /* neither, while it is being promoted */
    bool leads;                  /* it is the leader, and its lease has not ended */
    struct address upstream;     /* that it follows, or tries to */
    bool is_streaming;           /* from there */
    int64_t confirmed_ms;        /* see struct followers */
};

struct replication_summary replication_summary(const struct replication *replication);

/* Whether its state is that fresh; and whether it also answers reads with that bound. */
bool replication_is_fresh(const struct replication *replication, uint32_t bound_ms);
bool replication_serves_reads(const struct replication *replication, uint32_t bound_ms);

/* From then on, a leader refuses writes and publishes nothing. */
void replication_set_lease(struct replication *replication, int64_t until_ms);
