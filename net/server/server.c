#include "net/server/server.h"

#include "engine/runtime/engine_image.h"
#include "net/io/time.h"
#include "net/protocol/local.h"
#include "net/server/audit.h"
#include "net/server/blocking.h"
#include "net/server/client_limits.h"
#include "net/server/listen.h"
#include "net/server/pubsub.h"
#include "net/server/session_io.h"
#include "shm/segment/stats_page.h"

#include <errno.h>
#include <inttypes.h>
#include <netdb.h>
#include <stdlib.h>
#include <sys/signalfd.h>
#include <unistd.h>

#define TICK_MS 1000
#define VALID_FOR_MS 3000

static struct shm_header *header_of(struct server *server)
{
    return engine_segment(server->engine)->header;
}

/* Each second */

void server_extend_validity(struct server *server)
{
    int64_t lease_ms = server->replication.ops->lease_until_ms(server->replication.self);
    atomic_store_explicit(&header_of(server)->valid_until_ms,
                          MIN(server->now_ms + VALID_FOR_MS, lease_ms), memory_order_relaxed);
}

void server_collect_counts(struct server *server)
{
    struct metrics *metrics = &server->metrics;
    if (server->fronts)
        server->front_reads +=
            front_pool_collect(server->fronts, metrics->commands, metrics->outcomes,
                               &metrics->latencies[LATENCY_READ]);
}

static void post_metrics(struct server *server)
{
    struct metrics *metrics = &server->metrics;
    struct engine *engine = server->engine;
    metrics->format = METRICS_FORMAT;
    metrics->posted_ms = server->now_ms;
    metrics->connections = server->connections;
    metrics->connections_max = server->connections_max;
    metrics->connections_refused = (int64_t)server->connections_refused;
    metrics->client_bytes = (int64_t)server->client_bytes;
    metrics->sync_age_ms =
        engine_is_syncing(engine) ? MAX(server->now_ms - server->sync_since_ns / MS_NS, 0) : 0;
    metrics->clock_step_seconds = server->clock.step_ms / SECOND_MS;
    metrics->certificate_expires_ms = server->certificate.files.expires_ms;
    server_collect_counts(server);
    metrics_measure_engine(metrics, engine);
    server->replication.ops->measure(server->replication.self, metrics);
    metrics->shard.is_shard = server->options.shard != NULL;
    if (server->shard.measure)
        server->shard.measure(server, metrics);
    stats_page_post(&header_of(server)->stats_page, metrics, sizeof *metrics);
}

void server_tick(struct server *server)
{
    server->next_tick_ms = server->now_ms + TICK_MS;
    server_extend_validity(server);
    post_metrics(server);
    const char *events_failure = engine_events_failure(server->engine);
    if (events_failure && !server->has_events_failure)
        server_notice(server, "%s; they stay in memory until that passes", events_failure);
    server->has_events_failure = events_failure != NULL;
    const char *purge_failure = engine_purge(server->engine).failure;
    if (purge_failure && !server->has_purge_failure)
        server_notice(server, "%s; the purge of erased users tries again each minute",
                      purge_failure);
    server->has_purge_failure = purge_failure != NULL;
    certificate_tick(&server->certificate, &server->options);
    audit_tick(server);
    blocking_recheck_all(server);
    sessions_tick(server);
    loop_resume_accepting(server->loop);
}

/* Starting and closing */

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

static int acquire_resources(struct server *server, struct failure *failure)
{
    const struct server_options *options = &server->options;
    enum directory_use use = options->is_successor ? DIRECTORY_SHARED : DIRECTORY_CREATED;
    int error = options->tenants ? tenants_load(&server->tenants, options->tenants, failure) : 0;
    if (error || (error = certificate_open(&server->certificate, options, failure)) ||
        (error = listen_resolve(server, failure)) ||
        (error = directory_open(&server->directory, options->dir, use, failure)))
        return error;
    server->directory.files.start = start_job;
    wall_clock_open(&server->clock, options, server->directory.fd);
    server->metrics.has_port = server->address != NULL;
    server->metrics.has_tenants = options->tenants != NULL;
    server->engine = engine_create();
    if (!server->engine)
        return fail_errno(failure, -ENOMEM, "cannot start");
    return options->is_successor ? 0 : listen_bind(server, failure);
}

int server_create(struct server **result, const struct server_options *options,
                  const struct command_table *table, struct failure *failure)
{
    struct server *server = *result = calloc(1, sizeof *server);
    if (!server)
        return fail_errno(failure, -ENOMEM, "cannot start");
    server->options = *options;
    server->table = *table;
    server->tcp_fd = server->local_fd = server->directory.fd = server->directory.lock_fd = -1;
    server->stop_by_ms = server->next_timeout_ms = server->next_raise_ms = UNSET;
    server->image_due_ms = server->restart.due_ms = UNSET;
    server->descriptors_max = client_limits_descriptors(options->front_threads);
    server->connections_max = MIN(server->descriptors_max, CLIENT_LIMITS_CONNECTIONS);
    if (options->client_memory == 0)
        server->options.client_memory = CLIENT_LIMITS_DEFAULT_MEMORY;
    TAILQ_INIT(&server->sessions);
    TAILQ_INIT(&server->newcomers);
    TAILQ_INIT(&server->ready);
    TAILQ_INIT(&server->dirty);
    TAILQ_INIT(&server->deferring);
    TAILQ_INIT(&server->throttled);
    TAILQ_INIT(&server->blocked);
    TAILQ_INIT(&server->stalled);
    TAILQ_INIT(&server->backlogged);
    STAILQ_INIT(&server->garbage.chunks);
    slowlog_init(&server->slowlog);
    server->random = (uint64_t)time_ns(CLOCK_REALTIME);
    watched_keys_init(&server->watched_keys, server->random ^ (uintptr_t)server);
    server->key_waiters = (struct key_waiters){.timeouts = g_sequence_new(NULL), .due_ms = UNSET};
    TAILQ_INIT(&server->key_waiters.asleep);
    int error = acquire_resources(server, failure);
    if (error) {
        server_destroy(server);
        *result = NULL;
    }
    return error;
}

struct replication_status *server_set_replication(struct server *server,
                                                  const struct replication_ops *ops,
                                                  struct replication *replication)
{
    server->replication = (struct replication_hooks){ops, replication, {.next_tick_ms = UNSET}};
    return &server->replication.status;
}

static int open_engine(struct server *server, bool follows, uint64_t epoch_seen,
                       struct failure *failure)
{
    struct engine_options options = server->options.engine;
    options.state.is_growable = true;
    options.state.uses_image = server->options.image_from_bytes > 0;
    options.follows = follows;
    options.epoch_seen = epoch_seen;
    struct recovery recovery;
    struct failure cause;
    int error = engine_open(server->engine, &options, &server->directory.files, &recovery, &cause);
    if (error)
        return fail(failure, error, "cannot start on %s: %s", server->options.dir, cause.text);
    if (engine_image_failure(server->engine))
        server_notice(server, "loaded the checkpoint without its image, as %s",
                      engine_image_failure(server->engine));
    if (recovery.torn)
        server_notice(server,
                      "dropped an unfinished write after batch %" PRIu64
                      ", from %s at offset %" PRIu64,
                      recovery.end.last.number, batch_file_name(recovery.end.file_number).text,
                      recovery.end.offset);
    engine_watch_keys(server->engine, &server->watched_keys);
    server->shard.is_admitted = false;
    header_of(server)->clocks.is_withheld = server->options.shard != NULL;
    server->deferred_checked_batch = server->blocked_checked_batch = server->checkpoint_runs = 0;
    server_read_clocks(server);
    if (server->metrics.started_ms == 0)
        server->metrics.started_ms = server->now_ms;
    server_tick(server);
    return 0;
}

int server_start_loops(struct server *server, struct failure *failure)
{
    int error = loop_create(&server->loop, server->options.loop, failure);
    if (error)
        return error;
    if (failure->text[0])
        server_notice(server, "%s", failure->text);
    return server->options.front_threads > 0
               ? front_pool_start(&server->fronts, server->options.front_threads, server->loop,
                                  server->engine, &server->table, failure)
               : 0;
}

int server_take_events(struct server *server, int64_t timeout_ms, struct failure *failure)
{
    if (server->fronts)
        return front_pool_run_loop(server->fronts, timeout_ms, failure);
    int error = loop_run(server->loop, timeout_ms);
    return error ? fail_errno(failure, error, "the event loop failed") : 0;
}

int server_recover(struct server *server, bool follows, uint64_t epoch_seen,
                   struct failure *failure)
{
    int error = server_start_loops(server, failure);
    if (!error)
        error = open_engine(server, follows, epoch_seen, failure);
    return error ? error : wall_clock_check_stored(&server->clock, server->engine, failure);
}

void server_close_engine(struct server *server)
{
    if (server->fronts)
        front_pool_recall(server->fronts);
    engine_close(server->engine);
}

int server_reopen_engine(struct server *server, uint64_t epoch_seen, struct failure *failure)
{
    blocking_restart_slices(server);
    sessions_forget_history(server);
    return open_engine(server, true, epoch_seen, failure);
}

int server_listen(struct server *server, struct failure *failure)
{
    server->saved_ms = time_wall_ms();
    return listen_start(server, failure);
}

void server_close_sessions(struct server *server)
{
    sessions_destroy(server);
    front_pool_stop(server->fronts);
}

void server_close_loop(struct server *server)
{
    engine_stop_file_jobs(server->engine);
    if (server->loop)
        loop_destroy(server->loop);
    server->loop = NULL;
}

void server_destroy(struct server *server)
{
    if (server->address)
        freeaddrinfo(server->address);
    if (server->tcp_fd >= 0)
        close(server->tcp_fd);
    if (server->local_fd >= 0) {
        unlinkat(server->directory.fd, LOCAL_SOCKET_NAME, 0);
        close(server->local_fd);
    }
    front_pool_destroy(server->fronts);
    certificate_close(&server->certificate);
    engine_destroy(server->engine);
    shard_map_unref(server->shard.map);
    retries_destroy(&server->retries);
    watched_keys_destroy(&server->watched_keys);
    g_sequence_free(server->key_waiters.timeouts);
    chunk_list_clear(&server->garbage);
    slowlog_destroy(&server->slowlog);
    directory_close(&server->directory);
    tenants_free(&server->tenants);
    free(server);
}

static bool on_reload(void *context)
{
    struct server *server = context;
    struct signalfd_siginfo signal;
    if (read(server->reload_fd, &signal, sizeof signal) > 0)
        server->is_told_to_reload = true;
    return true;
}

void server_reload_on(struct server *server, int fd)
{
    server->reload_fd = fd;
    loop_watch(server->loop, fd, on_reload, server);
}

/* For replication and failover */

const struct server_options *server_options(const struct server *server)
{
    return &server->options;
}

const struct tenants *server_tenants(const struct server *server)
{
    return &server->tenants;
}

struct certificate *server_certificate(struct server *server)
{
    return &server->certificate;
}

struct directory *server_directory(struct server *server)
{
    return &server->directory;
}

struct engine *server_engine(const struct server *server)
{
    return server->engine;
}

struct loop *server_loop(const struct server *server)
{
    return server->loop;
}

struct replication *server_replication(const struct server *server)
{
    return server->replication.self;
}

const struct shard_map *server_shard_map(const struct server *server)
{
    return server->shard.map && server->shard.map->version > 0 ? server->shard.map : NULL;
}

uint16_t server_port(const struct server *server)
{
    return server->port;
}

int64_t server_now_ms(const struct server *server)
{
    return server->now_ms;
}

int64_t server_stop_by_ms(const struct server *server)
{
    return server->stop_by_ms;
}

void server_notice(const struct server *server, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    notice_vprintf(server->options.notice, format, arguments);
    va_end(arguments);
}

int server_bind_port(struct server *server, uint16_t *port, int *fd, struct failure *failure)
{
    return listen_bind_port(server, port, fd, failure);
}

void server_wake_session(struct server *server, uint64_t id)
{
    blocking_unblock_by_id(server, id);
}

void server_wake_sessions(struct server *server)
{
    blocking_wake_pops(server);
    blocking_recheck_all(server);
}

bool server_drop_pending_sessions(struct server *server)
{
    return sessions_drop_pending(server);
}

void server_evict_tcp_sessions(struct server *server, uint64_t except_id)
{
    sessions_evict(server, false, except_id);
}

void server_evict_local_sessions(struct server *server)
{
    sessions_evict(server, true, 0);
}

void server_publish(struct server *server, const char *channel, const char *message)
{
    pubsub_publish(server, channel, message);
}
