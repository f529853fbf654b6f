/*
 * A leader's followers, and whose ack commits a batch.
 *
 * Without etcd, any follower's does. With etcd only the synchronous follower's does, and only that
 * one is ever listed in etcd as fit to take over. A follower becomes synchronous before it is
 * listed, and is unlisted before it stops being synchronous. So a listed follower always has all
 * that was committed.
 */
#pragma once

#include "engine/runtime/replica.h"
#include "net/protocol/replication_protocol.h"
#include "net/replication/failover_hooks.h"
#include "net/replication/relay_messages.h"

struct follower {
    uint64_t node; /* zero in a free slot */
    uint64_t sender;
    struct address address;
    uint16_t relay_port;
    bool is_disk_full;
    uint64_t synced;     /* zero while it loads a checkpoint */
    int64_t heard_ms;    /* at its last ack */
    int64_t progress_ms; /* when it last synced more, or had nothing more to sync */
};

/* Of the synchronous follower, in etcd. Each leads to the next, and the last to the first. */
enum listing {
    LISTING_NONE,      /* it is certainly not listed */
    LISTING_REQUESTED, /* it is listed, or may be at any moment */
    LISTING_WITHDRAWN, /* it may still be, but etcd has been asked to remove it */
};

struct followers {
    struct follower each[REPL_FOLLOWERS_MAX];
    uint64_t synchronous; /* a node; zero for none; or SHM_ANY_NODE, without etcd */
    enum listing listing;
    uint64_t list_from_batch; /* the synchronous follower is listed once it has synced this */
    int64_t confirmed_ms;     /* when one whose ack counts was last known to follow; or zero */
    uint64_t later_epoch;     /* the highest that a node's hello has had, if above the leader's */
};

/* At the start of an epoch, with the follower that etcd lists if there is one. */
void followers_begin(struct followers *followers, uint64_t synchronous);

/* A node that is not the leader takes only `later_epoch` from a report. */
void followers_take_report(struct followers *followers, struct engine *engine, bool is_leader,
                           const struct relay_report *report);

/* Their connections have gone. */
void followers_forget(struct followers *followers);

/* Null if that node is not connected. */
const struct follower *followers_find(const struct followers *followers, uint64_t node);

/* It acks, and makes progress. Null is not healthy. */
bool follower_is_healthy(const struct follower *follower, int64_t now_ms);

/* Whether it would make a better leader than `other`, which may be null. */
bool follower_is_better(const struct follower *follower, const struct follower *other);

bool follower_ack_counts(const struct followers *followers, const struct follower *follower);

/* Whether every healthy one has synced that batch. */
bool followers_have_synced(const struct followers *followers, uint64_t batch, int64_t now_ms);

/* How many of those that are connected have synced it. */
int64_t followers_count_synced(const struct followers *followers, uint64_t batch);

/* The last batch that may be sent to a follower whose ack does not count. */
uint64_t followers_committed_batch(const struct engine *engine);

/* In each of a leader's turns. Returns whether a new write can expect an ack that counts. */
bool followers_advance(struct followers *followers, struct engine *engine,
                       const struct failover_hooks *failover, int64_t now_ms);
