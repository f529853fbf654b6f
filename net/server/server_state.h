/* What is inside a server, for net/server and its subfolders alone. Others use server.h. */
#pragma once

#include "engine/command/command_table.h"
#include "engine/core/watched_keys.h"
#include "engine/domains/board/commands/retries.h"
#include "engine/runtime/engine_stats.h"
#include "engine/runtime/replica.h"
#include "engine/wal/directory.h"
#include "net/front/front_pool.h"
#include "net/io/chunk_list.h"
#include "net/io/queue.h"
#include "net/routing/shard_mailbox.h"
#include "net/server/certificate.h"
#include "net/server/metrics.h"
#include "net/server/replication_hooks.h"
#include "net/server/server_options.h"
#include "net/server/slowlog.h"
#include "net/server/tenants.h"
#include "net/server/wall_clock.h"

#include <glib.h>

/* See restart/pause.h. */
struct server_restart {
    enum { RESTART_NONE, RESTART_WAITING, RESTART_PAUSING } stage;
    int64_t asked_ms, paused_ms;
    int64_t due_ms; /* when it needs a turn; or UNSET */
    bool has_named_obstacle;
    uint64_t count; /* that this process has been through */
};

/* The sessions that have a blocking pop: see blocking.h. */
struct key_waiters {
    struct queue asleep; /* those that only a change of their keys, or a timeout, will wake */
    GSequence *timeouts; /* those that have one, earliest first */
    int64_t due_ms;      /* no timeout comes before this; zero if a line has moved up; or UNSET */
    uint64_t checked_batch, last_ticket;
    uint32_t count;
};

/* See net/server/shard. */
struct server_shard {
    bool is_active;        /* it has a mailbox, or a shard's data; else none of this is in use */
    bool has_mail;         /* that it has yet to read */
    bool redirects_reads;  /* it follows, so a session must have sent READONLY */
    struct shard_map *map; /* or null */
    struct shard_status posted;
    struct failure trouble;

    struct failure why_withheld; /* empty while it may serve data */
    bool is_admitted;            /* it has been seen to have the catalog, in that epoch */
    uint64_t epoch;
    int64_t epoch_since_ms, next_context_ms;

    /* The stalled sessions were last woken for so many wakes, and are again at that batch. */
    uint64_t stall_wakes, wake_batch;
    uint64_t stock_waits, stock_refusals;
    hotshelf_value move_target;

    /* It adds the shard's part to the metrics, once a second, and keeps the fields below. */
    void (*measure)(struct server *server, struct metrics *metrics);
    int64_t awaited_catalog, awaited_since_ms;
    struct move_progress move_progress;
    int64_t move_began_ms, move_advanced_ms;
};

struct server {
    struct server_options options;
    struct directory directory;
    struct loop *loop;
    struct front_pool *fronts; /* null if the writer has its TCP connections itself */
    uint64_t front_reads;      /* that they have answered, as of server_collect_counts() */
    struct engine *engine;
    int64_t now_ms; /* on the steady clock, at the start of this turn */
    struct wall_clock clock;
    struct replication_hooks replication;
    struct server_shard shard;
    struct command_table table;
    struct tenants tenants;
    struct certificate certificate;
    uint64_t audited_refusals; /* in this second */
    struct retries retries;
    struct watched_keys watched_keys;
    struct key_waiters key_waiters;
    uint64_t random;      /* see struct reply */
    uint64_t shown_batch; /* engine_shown(), as of the last commit */
    int reload_fd;
    struct dispatcher *dispatcher; /* of the turn that is running, or null */
    struct addrinfo *address;      /* to bind to; null for no TCP */
    int tcp_fd, local_fd;
    uint16_t port;
    bool fronts_may_read;

    /* All the sessions, and then those that: */
    struct queue sessions;
    struct queue newcomers;  /* have yet to send a whole request; oldest first */
    struct queue ready;      /* may have a request to run */
    struct queue dirty;      /* may have something to send, or be finished */
    struct queue deferring;  /* have replies that wait for a batch to be published */
    struct queue throttled;  /* have a write that waits to be admitted; longest waiting first */
    struct queue blocked;    /* have a request whose handler has asked to wait */
    struct queue stalled;    /* have a request that waits for another shard, or for the map */
    struct queue backlogged; /* have a request that waits for the client to read its replies */

    struct session *overran; /* its request used up the last turn's time; or null */

    /* See turns/interlude.h. */
    struct session
        *interrupted;    /* its request is still running, and has had an interlude; or null */
    int interlude_error; /* which stops the server, once that request has ended */
    struct failure interlude_failure;

    struct chunk_list garbage; /* output that is being freed, a little in each turn */

    int64_t next_raise_ms;   /* of the backlogged sessions' limits; UNSET if there are none */
    int64_t next_timeout_ms; /* no blocked session times out before this */
    /* What had been published when deferred replies, and blocked sessions, were last checked. */
    uint64_t deferred_checked_batch, blocked_checked_batch;
    uint64_t last_throttle_ticket;
    uint32_t connections, connections_max;
    uint32_t ring_fds, descriptors_max; /* the limit is on those and the connections together */
    uint64_t connections_refused;
    size_t client_bytes;
    uint64_t last_session_id;
    struct metrics metrics;
    struct slowlog slowlog;
    int64_t sync_since_ns; /* when the log's last write began; zero once it has been timed */

    bool has_events_failure, has_purge_failure; /* at the last tick */
    uint64_t checkpoint_runs;                   /* how many had ended at the last turn */
    int64_t saved_ms;                           /* for LASTSAVE, by the wall clock */

    /* See restart/image_process.h. */
    pid_t image_pid;      /* zero while none is running */
    int64_t image_due_ms; /* when to start one, or to look whether it has ended; or UNSET */

    struct server_restart restart;

    int64_t next_tick_ms;
    bool is_told_to_stop, is_told_to_reload; /* and has yet to act on it */
    int64_t stop_by_ms;                      /* UNSET until it begins to stop */
};

/* At `next_tick_ms`, which is once a second. */
void server_tick(struct server *server);

/* Creates the loop, and starts the front threads. */
int server_start_loops(struct server *server, struct failure *failure);

/* Waits up to so long for events, the front threads' too, and runs their callbacks. */
int server_take_events(struct server *server, int64_t timeout_ms, struct failure *failure);

/* Brings the metrics' counts of commands up to date with those of the front threads. */
void server_collect_counts(struct server *server);

/* Before any change to what a session may read, other than by a request of its own. */
static inline void server_revoke_permits(struct server *server)
{
    if (server->fronts)
        front_pool_revoke(server->fronts);
}

/* Sets `now_ms`, and gives the time to the engine and to attached readers. */
static inline void server_read_clocks(struct server *server)
{
    server->now_ms = wall_clock_read(&server->clock, server->engine);
}
