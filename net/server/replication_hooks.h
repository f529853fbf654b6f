/*
 * All that the server knows of replication: a few values that it reads, and operations that it
 * calls. Every server has these, as even a lone one can be sent REPLICAOF.
 */
#pragma once

#include "engine/command/command.h"
#include "shm/base/failure.h"

struct metrics;
struct replication;

/* Replication writes this, and the server reads it for each turn or request. */
struct replication_status {
    bool is_active;   /* it has a relay, or has followed; else the turn skips it */
    bool is_loading;  /* the engine has no state that a client may see */
    bool is_settling; /* it is a promoted shard, which has yet to agree with the others */
    uint16_t
        refused_flags;     /* the operation of that name, for the default bound, at the last turn */
    int64_t next_tick_ms;  /* when it needs a turn, even if nothing happens; or UNSET */
    uint64_t node;         /* its own id, with etcd */
    uint64_t awaited_acks; /* rises at a follower's ack, if a WAIT is blocked */
};

struct replication_ops {
    /* Around each engine_commit(), while it is active. An error stops the server. */
    int (*before_commit)(struct replication *replication, struct failure *failure);
    void (*after_commit)(struct replication *replication);

    /*
     * In place of both, in an interlude: keeps the lease and tells followers that this node is
     * alive. It may give up the lead, but must leave the engine's data and log as they are.
     */
    int (*keep_lease)(struct replication *replication, struct failure *failure);

    /* Whether every healthy follower has the whole log, so that a stop need wait no longer. */
    bool (*is_drained)(const struct replication *replication);

    /*
     * Which of COMMAND_READ and COMMAND_WRITE cannot run now, for a session with that bound on
     * staleness; and the refusal of a command that has one of them.
     */
    uint16_t (*refused_flags)(const struct replication *replication, uint32_t max_staleness_ms);
    hotshelf_status (*refuse)(const struct replication *replication, uint16_t flags,
                              struct refusal *refusal);

    /* Why the engine admits no write, or null if replication is not the cause. */
    const char *(*why_writes_wait)(const struct replication *replication);

    /* Whether this node leads; and when its lease ends, or UNSET unless it leads by a lease. */
    bool (*leads)(const struct replication *replication);
    int64_t (*lease_until_ms)(const struct replication *replication);

    /* If a connection's first byte is a follower's, appends where it should connect instead. */
    bool (*redirect_follower)(const struct replication *replication, uint8_t first_byte,
                              struct buffer *out);

    /* A reload of the tenants is changing who has the right to replicate. */
    void (*replicate_rights_changed)(struct replication *replication);

    /* What is under way that a planned restart has to wait for, in words; or null. */
    const char *(*obstacle)(const struct replication *replication);

    /* Each adds its own part: to INFO, and to the metrics. */
    void (*describe)(const struct replication *replication, struct buffer *out);
    void (*measure)(const struct replication *replication, struct metrics *metrics);
};

struct replication_hooks {
    const struct replication_ops *ops;
    struct replication *self; /* the first argument of each operation */
    struct replication_status status;
};
