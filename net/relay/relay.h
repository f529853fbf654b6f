/*
 * The relay: a process beside the server that streams the log to followers, a thread for each.
 *
 * It learns how far the log has come from the segment, reads the batches from the files, and
 * reports each ack to the server. It has no state of its own, so it can be killed at any time.
 */
#pragma once

#include "engine/wal/directory.h"
#include "net/replication/replication_protocol.h"
#include "net/server/tenants.h"
#include "shm/segment/segment.h"

#include <limits.h>

#define RELAY_HEARTBEAT_MS 200
#define RELAY_SENDERS_MAX (4 * WIRE_FOLLOWERS_MAX) /* with those that have yet to say hello */

/* The server's word to a new relay, on its standard input. The descriptors are inherited. */
struct relay_brief {
    pid_t server;
    int listen_fd, segment_fd;
    int bell_fd;   /* an eventfd, written when the position changes and never read */
    int report_fd; /* a socket of packets */
    uint16_t port, relay_port;
    char dir[PATH_MAX];
    bool has_tenants;
    uint32_t login_count; /* of those that may replicate */
    struct relay_login {
        char name[TENANT_NAME_MAX + 1];
        uint8_t hash[TENANT_HASH_SIZE];
    } logins[TENANT_LINES_MAX];
};

/* With a node of zero, it is a heartbeat. */
struct relay_report {
    uint64_t node, epoch;
    uint64_t sender; /* rises with each connection */
    uint64_t synced;
    int64_t acked_ms; /* on this machine's clock, no later than its last ack was sent; or zero */
    uint64_t later_epoch; /* if not zero, it is no follower, but has seen a leader in that epoch */
    bool is_gone;
    uint16_t relay_port;
    struct address address;
};

struct relay {
    struct relay_brief brief;
    struct segment segment;
    struct directory directory;
    struct tenants tenants;

    pthread_mutex_t lock; /* over the slots */
    struct relay_slot {
        struct relay *relay; /* null while it is free */
        int fd;
        uint64_t sender, node;
    } slots[RELAY_SENDERS_MAX];
};

/* The whole process. It returns only if it fails. */
int relay_run(struct failure *failure);

/* For a sender. Joining ends any earlier sender of that node, and is false if there are too many.
 */
bool relay_join(struct relay_slot *slot, uint64_t node);
void relay_report(const struct relay *relay, const struct relay_report *report);

/* Serves one follower until either side has had enough. */
void wal_sender_run(struct relay_slot *slot);
