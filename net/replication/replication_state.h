/* What is inside struct replication, for this folder alone. Others use replication.h and role.h. */
#pragma once

#include "engine/runtime/engine_stats.h"
#include "net/replication/remotes.h"
#include "net/replication/switchover.h"
#include "net/replication/upstream.h"
#include "net/server/server.h"

enum role {
    ROLE_LEADER,
    ROLE_FOLLOWER,
    ROLE_PROMOTING, /* it will lead once it has applied all that it has; writes wait for that */
};

/* What promoting a remote follower puts at risk. */
struct region_risk {
    uint64_t last_batch;
    int64_t complete_until_ms; /* on the wall clock; UNSET if that is not known */
    int64_t last_write_ms;
    struct stock_at_risk stock;
    bool is_linked;
};

struct region_promotion {
    bool is_awaited; /* by the request that began it */
    struct region_risk risk;
};

struct replication {
    struct server *server;
    struct engine *engine;             /* the server's */
    struct replication_status *status; /* which the server reads */
    struct replication_options options;
    struct failover_hooks failover;
    int wake_fd; /* an eventfd, by which other threads ask for a turn */
    bool was_woken;
    bool is_ack_awaited; /* by a WAIT */

    enum role role;
    bool was_follower; /* when it last ran */
    struct promotion {
        uint64_t epoch, synchronous; /* to lead with; see struct followers */
        int64_t not_before_ms;
    } promotion;
    int64_t lease_until_ms; /* while it leads; UNSET without etcd */
    uint64_t first_batch;   /* of its epoch; the relay sends nothing until that is synced */
    struct staleness staleness;

    /* Since when the engine has waited for other nodes, with nothing after `seen_published`. */
    int64_t stalled_since_ms;
    bool has_had_interlude; /* since the last commit, and that may have taken the tick */
    uint64_t seen_published;

    struct node_file node_file;
    struct relay_process relay;
    struct followers followers;
    struct remotes remotes;
    struct region_promotion region;
    struct upstream upstream;
    struct reload reload;
    struct switchover switchover;
};

static inline int64_t replication_now_ms(const struct replication *replication)
{
    return server_now_ms(replication->server);
}

static inline bool replication_uses_etcd(const struct replication *replication)
{
    return replication->failover.ops != NULL;
}

static inline bool replication_is_remote(const struct replication *replication)
{
    return replication->role == ROLE_FOLLOWER &&
           replication->node_file.stored.region == REGION_REMOTE;
}

/* Whether it is the leader, and has any lease that it needs for that. */
static inline bool replication_leads(const struct replication *replication)
{
    return replication->role == ROLE_LEADER &&
           replication_now_ms(replication) < replication->lease_until_ms;
}

static inline uint64_t replication_epoch_seen(const struct replication *replication)
{
    return node_file_epoch_seen(&replication->node_file, replication->engine);
}
