/* All that replication knows of automatic failover, by which etcd decides which node leads. */
#pragma once

#include "shm/base/buffer.h"
#include "shm/base/failure.h"

struct membership;
struct metrics;

struct failover_ops {
    /* Joins the cluster. Another thread may write to the eventfd `wake_fd`, until leave(). */
    void (*join)(struct membership *membership, int wake_fd);
    void (*leave)(struct membership *membership);

    /* At each tick, and when woken: changes this node's role as etcd says. An error is final. */
    int (*advance)(struct membership *membership, struct failure *failure);

    /* When a leader's lease ends, as far as etcd has said. */
    int64_t (*lease_until_ms)(const struct membership *membership);

    /*
     * Has etcd list that follower as the one that may take over; or none, with zero. While
     * is_listing(), etcd may have either the old entry or the new.
     */
    void (*list_follower)(struct membership *membership, uint64_t node);
    bool (*is_listing)(const struct membership *membership);

    /* A leader resigns once it will write no more, and its successor has all of its log. */
    bool (*can_resign)(const struct membership *membership);
    void (*resign)(struct membership *membership, uint64_t successor);

    /* Each adds its own part: to INFO, and to the metrics. */
    void (*describe)(const struct membership *membership, struct buffer *out);
    void (*measure)(const struct membership *membership, struct metrics *metrics);
};

/* Both are null on a node without etcd. */
struct failover_hooks {
    const struct failover_ops *ops;
    struct membership *self; /* the first argument of each operation */
};
