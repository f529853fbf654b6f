#include "net/server/server.h"

#include "net/io/time.h"
#include "net/protocol/local.h"
#include "net/server/access.h"
#include "net/server/client_limits.h"
#include "net/server/connection_commands.h"
#include "net/server/dispatch.h"
#include "net/server/listen.h"
#include "net/server/commands/admin_commands.h"
#include "net/server/blocking.h"

#include <errno.h>
#include <inttypes.h>
#include <netdb.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/signalfd.h>
#include <unistd.h>

#define TICK_MS 1000
#define VALID_FOR_MS 3000
#define STOP_GRACE_MS 2000 /* for slow clients to take their last replies */

const char *const server_ack_words[] = {"disk", "memory", "replica", NULL};

static void start_job(struct files *files, struct file_job *job)
{
    struct server *server = OWNER_OF(files, struct server, directory.files);
    if (engine_is_log_write(server->engine, job))
        server->sync_since_ns = time_steady_ns();
    if (server->options.start_job)
        server->options.start_job(server, job);
    else
        loop_start_job(server->loop, server->directory.fd, job);
}

static struct shm_header *header_of(struct server *server)
{
    return engine_segment(server->engine)->header;
}

static void time_sync(struct server *server)
{
    if (!server->sync_since_ns || engine_is_syncing(server->engine))
        return;
    histogram_add(&server->metrics.syncs, time_steady_ns() - server->sync_since_ns, 1);
    server->sync_since_ns = 0;
}

/* Before replies leave, so that an export which follows a write has it. */
static void mark_log(struct server *server)
{
    struct shm_log_marks *marks = &header_of(server)->log;
    atomic_store_explicit(&marks->shown, engine_shown(server->engine), memory_order_relaxed);
    atomic_store_explicit(&marks->synced, engine_log_synced(server->engine)->last.number,
                          memory_order_relaxed);
}

void server_notice(const struct server *server, const char *format, ...)
{
    char line[2 * sizeof(struct failure)];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(line, sizeof line, format, arguments);
    va_end(arguments);
    if (server->options.notice)
        server->options.notice(line);
}

void server_stay_valid(struct server *server)
{
    const struct replication *replication = &server->replication;
    int64_t lease_ms = replication->role == ROLE_LEADER ? replication->lease_until_ms : UNSET;
    atomic_store_explicit(&header_of(server)->valid_until_ms,
                          MIN(server->now_ms + VALID_FOR_MS, lease_ms), memory_order_relaxed);
}

static void tick(struct server *server)
{
    server->next_tick_ms = server->now_ms + TICK_MS;
    server_stay_valid(server);
    metrics_post(server);
    waiting_tick(server);
    sessions_tick(server);
    loop_resume_accepting(server->loop);
}

static int create_loop(struct server *server, struct failure *failure)
{
    int error = loop_create(&server->loop, server->options.loop, failure);
    if (!error && failure->text[0])
        server_notice(server, "%s", failure->text);
    return error;
}

int server_recover(struct server *server, bool follows, struct failure *failure)
{
    struct engine_options options = server->options.engine;
    options.follows = follows;
    options.epoch_seen = server->replication.node.epoch;
    struct recovery recovery;
    struct failure cause;
    int error = engine_open(server->engine, &options, &server->directory.files, &recovery, &cause);
    if (error)
        return fail(failure, error, "cannot start on %s: %s", server->options.dir, cause.text);
    if (recovery.torn)
        server_notice(server,
                      "dropped an unfinished write after batch %" PRIu64
                      ", from %s at offset %" PRIu64,
                      recovery.end.last.number, batch_file_name(recovery.end.file_number).text,
                      recovery.end.offset);
    server->released_batch = server->watched_batch = server->checkpoint_runs = 0;
    wall_clock_read(server);
    if (server->metrics.started_ms == 0)
        server->metrics.started_ms = server->now_ms;
    tick(server);
    return 0;
}

static int set_up(struct server *server, struct failure *failure)
{
    const struct server_options *options = &server->options;
    int error = options->tenants ? tenants_load(&server->tenants, options->tenants, failure) : 0;
    if (error || (error = listen_resolve(server, failure)) ||
        (error = directory_open(&server->directory, options->dir, DIRECTORY_CREATED, failure)))
        return error;
    server->directory.files.start = start_job;
    wall_clock_open(server);
    server->window = window_create();
    server->engine = engine_create();
    if (!server->window || !server->engine)
        return fail_errno(failure, -ENOMEM, "cannot start");
    /* The port is bound before a long recovery, to fail early, but opened only after it. */
    if ((error = listen_bind(server, failure)) || (error = replication_prepare(server, failure)) ||
        (error = create_loop(server, failure)) ||
        (error = server_recover(server, server->replication.role != ROLE_LEADER, failure)) ||
        (error = wall_clock_check_stored(server, failure)) ||
        (error = replication_start(server, failure)) || (error = listen_start(server, failure)))
        return error;
    server->saved_ms = time_wall_ms();
    return 0;
}

int server_open(struct server **result, const struct server_options *options,
                struct failure *failure)
{
    struct server *server = *result = calloc(1, sizeof *server);
    if (!server)
        return fail_errno(failure, -ENOMEM, "cannot start");
    server->options = *options;
    server->tcp_fd = server->local_fd = server->directory.fd = server->directory.lock_fd = -1;
    server->stop_by_ms = server->watch_until_ms = UNSET;
    server->connections_max = client_limits_connections();
    if (options->client_memory == 0)
        server->options.client_memory = CLIENT_LIMITS_DEFAULT_MEMORY;
    TAILQ_INIT(&server->sessions);
    TAILQ_INIT(&server->silent);
    TAILQ_INIT(&server->ready);
    TAILQ_INIT(&server->dirty);
    TAILQ_INIT(&server->holding);
    TAILQ_INIT(&server->parked);
    TAILQ_INIT(&server->watching);
    connection_table_init(&server->table);
    replication_init(&server->replication);
    int error = set_up(server, failure);
    if (error) {
        server_close(server);
        *result = NULL;
    }
    return error;
}

void server_close(struct server *server)
{
    sessions_destroy(server);
    upstream_close(server);
    if (server->engine)
        engine_stop_file_jobs(server->engine);
    if (server->loop)
        loop_destroy(server->loop);
    replication_close(server);
    if (server->address)
        freeaddrinfo(server->address);
    if (server->tcp_fd >= 0)
        close(server->tcp_fd);
    if (server->local_fd >= 0) {
        unlinkat(server->directory.fd, LOCAL_SOCKET_NAME, 0);
        close(server->local_fd);
    }
    engine_destroy(server->engine);
    window_destroy(server->window);
    directory_close(&server->directory);
    tenants_free(&server->tenants);
    free(server);
}

static bool on_reload(void *context)
{
    struct server *server = context;
    struct signalfd_siginfo signal;
    if (read(server->reload_fd, &signal, sizeof signal) > 0)
        access_reload(server);
    return true;
}

void server_reload_on(struct server *server, int fd)
{
    server->reload_fd = fd;
    loop_watch(server->loop, fd, on_reload, server);
}

static bool on_stop(void *context)
{
    struct server *server = context;
    server->stop_by_ms = time_steady_ms() + STOP_GRACE_MS;
    engine_finish(server->engine);
    sessions_finish(server);
    return false;
}

/* Moves batches along, and sends whatever replies that sets free. */
static int settle(struct server *server, struct failure *failure)
{
    time_sync(server);
    bool replicates = server->replication.is_active;
    int error = replicates ? replication_advance(server, failure) : 0;
    if (error || (error = engine_commit(server->engine, failure)))
        return error;
    if (replicates)
        replication_announce(server);
    mark_log(server);
    saving_note(server);
    waiting_release(server);
    sessions_release(server);
    sessions_flush(server);
    return 0;
}

static int64_t time_to_sleep_ms(struct server *server)
{
    if (!TAILQ_EMPTY(&server->ready) || !TAILQ_EMPTY(&server->dirty))
        return 0;
    int64_t engine_ms = engine_deadline_ms(server->engine);
    int64_t tick_ms = MIN(server->next_tick_ms, server->replication.next_tick_ms);
    int64_t sleep_ms = MIN(MIN(tick_ms, server->watch_until_ms), engine_ms) - time_steady_ms();
    return MAX(sleep_ms, 0);
}

static int take_turn(struct server *server, struct failure *failure)
{
    int error = loop_run(server->loop, time_to_sleep_ms(server));
    if (error)
        return fail_errno(failure, error, "the event loop failed");
    wall_clock_read(server);
    if (server->now_ms >= server->next_tick_ms)
        tick(server);
    error = settle(server, failure);
    if (error)
        return error;
    bool tasks_due = engine_tasks_due(server->engine);
    if (TAILQ_EMPTY(&server->ready) && !tasks_due)
        return 0;
    /* The disk and the clients get their work first, to do it while this turn's requests run. */
    loop_submit(server->loop);
    if (tasks_due)
        engine_run_tasks(server->engine);
    dispatch_turn(server);
    return settle(server, failure);
}

static bool has_stopped(const struct server *server)
{
    return server->stop_by_ms != UNSET && engine_idle(server->engine) &&
           ((server->connections == 0 && replication_is_drained(server)) ||
            server->now_ms >= server->stop_by_ms);
}

int server_run(struct server *server, int stop_fd, struct failure *failure)
{
    loop_watch(server->loop, stop_fd, on_stop, server);
    int error = 0;
    while (!error && !has_stopped(server))
        error = take_turn(server, failure);
    return error;
}
