/* What passes between a server and its relay, besides the position in the segment's header. */
#pragma once

#include "net/io/address.h"
#include "net/server/tenants.h"

#include <limits.h>
#include <sys/types.h>

/* A new relay reads this from its standard input. It inherits the descriptors. */
struct relay_config {
    pid_t server;
    int listen_fd, segment_fd;
    int wake_fd;        /* an eventfd, written when the position changes and never read */
    int report_fd;      /* a socket that takes one report in each packet */
    int certificate_fd; /* see tls_share.h; -1 for clear text */
    uint16_t port, relay_port;
    char dir[PATH_MAX];
    bool has_tenants;
    uint32_t login_count; /* of those that may replicate */
    struct relay_login {
        char name[TENANT_NAME_MAX + 1];
        uint8_t hash[TENANT_HASH_SIZE];
    } logins[TENANT_LINES_MAX];
};

/* The relay's report on one follower. With a node of zero, it is only the relay's heartbeat. */
struct relay_report {
    uint64_t node, epoch;
    uint64_t sender; /* numbers the connection; a later one has a higher number */
    uint64_t synced;
    int64_t acked_ms; /* on this machine's clock, no later than its last ack was sent; or zero */
    uint64_t later_epoch; /* if not zero, it was refused, having seen a leader in that epoch */
    bool is_gone, is_disk_full, is_remote;
    uint16_t relay_port;
    struct address address;
};
