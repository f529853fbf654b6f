/*
 * A leader's followers, and whose ack counts.
 *
 * Without etcd anyone's does. With it, only the awaited follower's does, and only that one is ever
 * listed in etcd as fit to take over. It is awaited before it is listed, and unlisted before it
 * stops being awaited, so a listed follower always has all that was committed.
 */
#pragma once

#include "net/replication/replication_protocol.h"

struct relay_report;
struct server;

struct follower {
    uint64_t node, sender; /* the node is zero in a free place */
    struct address address;
    uint16_t relay_port;
    uint64_t synced;  /* zero while it loads a checkpoint */
    int64_t heard_ms; /* at its last ack */
    int64_t moved_ms; /* when it last got further, or had no further to get */
};

struct followers {
    struct follower each[WIRE_FOLLOWERS_MAX];
    uint64_t awaited;     /* a node, zero for none, or SHM_ANY_NODE */
    uint64_t due;         /* what it must have before it is listed */
    int64_t confirmed_ms; /* when one whose ack counts was last known to follow; or zero */
    uint64_t later_epoch; /* the highest that a node has named in its hello, if that is later */
    bool may_be_listed;
    bool is_leaving; /* it is being unlisted */
};

/* At the start of an epoch, with the follower that etcd lists if there is one. */
void followers_begin(struct followers *followers, uint64_t awaited);

void followers_hear(struct server *server, const struct relay_report *report);

/* Their connections have gone. */
void followers_forget(struct followers *followers);

bool follower_is_healthy(const struct server *server, const struct follower *follower);
bool follower_counts(const struct followers *followers, const struct follower *follower);
const struct follower *followers_find(const struct followers *followers, uint64_t node);

/* The healthy one that has come furthest, or null. */
const struct follower *followers_best(const struct server *server);

/* Each turn. Returns whether a new write can expect an ack that counts. */
bool followers_advance(struct server *server);
