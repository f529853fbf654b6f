/* The server: one thread that owns the engine, the loop and every connection. */
#pragma once

#include "engine/command/command_table.h"
#include "engine/runtime/engine_stats.h"
#include "engine/runtime/replica.h"
#include "engine/values/topic.h"
#include "engine/wal/directory.h"
#include "net/io/loop.h"
#include "net/replication/replication.h"
#include "net/server/metrics.h"
#include "net/server/queue.h"
#include "net/server/tenants.h"
#include "net/server/wall_clock.h"

#define SERVER_DEFAULT_MEMORY GIB
#define SERVER_LOOPBACK "127.0.0.1"

extern const char *const server_ack_words[]; /* by hotshelf_ack, ending with null */

struct server;

struct server_options {
    const char *dir;
    const char *bind; /* null for no TCP */
    uint16_t port;    /* zero lets the system choose */
    enum loop_kind loop;
    struct engine_options engine;
    size_t client_memory; /* for the buffers of all sessions; zero for the default */
    const char *tenants;  /* a file; without one, whoever connects may do anything */
    bool open_to_anyone;  /* even so, it may bind beyond loopback */
    bool rewinds_clock;   /* stored time that is ahead of the clock is brought back */
    struct replication_options replication;
    /* Optional: where notices go, a line at a time. */
    void (*notice)(const char *line);
    /* Optional: stands between the engine and the loop, to delay or fail file jobs. */
    void (*start_job)(struct server *server, struct file_job *job);
};

struct server {
    struct server_options options;
    struct directory directory;
    struct loop *loop;
    struct engine *engine;
    int64_t now_ms; /* on the monotonic clock, at the start of this turn */
    struct wall_clock clock;
    struct replication replication;
    struct command_table table;
    struct tenants tenants;
    int reload_fd;
    struct window *window;
    struct addrinfo *address; /* to bind to; null for no TCP */
    int tcp_fd, local_fd;
    uint16_t port;

    struct queue sessions;
    struct queue silent;    /* have yet to send a whole request; oldest first */
    struct queue ready;     /* may have a request to run */
    struct queue dirty;     /* may have something to send, or be finished */
    struct queue holding;   /* have replies that wait for a batch to be published */
    struct queue parked;    /* have a write that waits to be admitted; longest waiting first */
    struct queue watching;  /* have a request that has asked to wait */
    int64_t watch_until_ms; /* no later than the first of theirs */
    uint64_t released_batch, watched_batch;
    uint64_t last_place;
    uint32_t connections, connections_max;
    uint64_t connections_refused;
    size_t client_bytes;
    uint64_t last_session_id;
    struct metrics metrics;
    int64_t sync_since_ns; /* zero once that sync has been timed */

    uint64_t checkpoint_runs; /* whose ends have been noted */
    int64_t saved_ms;         /* by the wall clock */

    int64_t next_tick_ms;
    int64_t stop_by_ms; /* UNSET until asked to stop */
};

/* Recovers the data and starts listening. All these calls are made from one thread. */
int server_open(struct server **result, const struct server_options *options,
                struct failure *failure);

/* Has the tenants file read again whenever `fd`, a signalfd, has something to read. */
void server_reload_on(struct server *server, int fd);

/* Serves until `stop_fd` is readable, then lets what was accepted finish. */
int server_run(struct server *server, int stop_fd, struct failure *failure);

void server_close(struct server *server);

/* For the server's own parts. */

__attribute__((format(printf, 2, 3))) void server_notice(const struct server *server,
                                                         const char *format, ...);

/* Opens the engine, at the start or after it has been closed. */
int server_recover(struct server *server, bool follows, struct failure *failure);

/* Tells attached readers that it is running, for no longer than any lease that it leads by. */
void server_stay_valid(struct server *server);
