#include "net/server/turns/server_run.h"

#include "net/io/time.h"
#include "net/server/access.h"
#include "net/server/blocking.h"
#include "net/server/client_limits.h"
#include "net/server/restart/image_process.h"
#include "net/server/restart/pause.h"
#include "net/server/restart/server_handover.h"
#include "net/server/session_io.h"
#include "net/server/shard/standing.h"
#include "net/server/turns/turn.h"

#include <errno.h>

#define STOP_GRACE_MS 2000 /* for slow clients to take their last replies */

static bool on_stop(void *context)
{
    ((struct server *)context)->is_told_to_stop = true;
    return false;
}

static void reload(struct server *server)
{
    const struct server_options *options = &server->options;
    certificate_reload(&server->certificate, options);
    access_reload(server);
    if (options->reloaded)
        options->reloaded(options->reloaded_context);
}

/* These are only noted when they come, as that may be in an interlude. */
static void obey_signals(struct server *server)
{
    if (server->is_told_to_reload)
        reload(server);
    server->is_told_to_reload = false;
    if (!server->is_told_to_stop)
        return;
    server->is_told_to_stop = false;
    server->stop_by_ms = time_steady_ms() + STOP_GRACE_MS;
    engine_finish(server->engine);
    sessions_close_all(server);
}

static void time_sync(struct server *server)
{
    if (!server->sync_since_ns || engine_is_syncing(server->engine))
        return;
    histogram_add(&server->metrics.syncs, time_steady_ns() - server->sync_since_ns, 1);
    server->sync_since_ns = 0;
}

/* This comes before replies leave, so that an export which starts after a write includes it. */
static void post_log_marks(struct server *server)
{
    struct shm_log_marks *marks = &engine_segment(server->engine)->header->log;
    server->shown_batch = engine_shown(server->engine);
    atomic_store_explicit(&marks->shown, server->shown_batch, memory_order_relaxed);
    atomic_store_explicit(&marks->synced, engine_log_synced(server->engine)->last.number,
                          memory_order_relaxed);
}

/* If a checkpoint has just ended, keeps its time for LASTSAVE, or reports its failure. */
static void note_checkpoint_end(struct server *server)
{
    struct checkpoint_status status = engine_checkpoints(server->engine);
    if (status.runs == server->checkpoint_runs)
        return;
    server->checkpoint_runs = status.runs;
    if (status.last_good_run == status.runs)
        server->saved_ms = time_wall_ms();
    else if (!engine_is_abandoned(server->engine))
        server_notice(server, "%s", status.failure);
}

static void note_disk_full(struct server *server)
{
    if (engine_disk_is_full(server->engine) == server->metrics.disk_full)
        return;
    server->metrics.disk_full = !server->metrics.disk_full;
    server_notice(server,
                  server->metrics.disk_full ? "the disk of %s is full, so writes are refused"
                                            : "the disk of %s has room again",
                  server->options.dir);
}

/* Publishes what has been synced, starts the next sync, and sends the replies that may now go. */
static int commit_and_flush(struct server *server, struct failure *failure)
{
    const struct replication_hooks *replication = &server->replication;
    time_sync(server);
    bool replicates = replication->status.is_active;
    int error = replicates ? replication->ops->before_commit(replication->self, failure) : 0;
    if (error || (error = engine_commit(server->engine, failure)))
        return error;
    if (replicates)
        replication->ops->after_commit(replication->self);
    post_log_marks(server);
    note_checkpoint_end(server);
    image_process_advance(server);
    note_disk_full(server);
    standing_advance(server);
    blocking_release(server);
    sessions_release_replies(server);
    sessions_flush(server);
    pause_advance(server);
    return 0;
}

static bool has_requests(const struct server *server)
{
    return !TAILQ_EMPTY(&server->ready) && !pause_holds_requests(server);
}

static int64_t time_to_sleep_ms(struct server *server)
{
    if (has_requests(server) || !TAILQ_EMPTY(&server->dirty) ||
        !STAILQ_EMPTY(&server->garbage.chunks) || server->is_told_to_stop ||
        server->is_told_to_reload)
        return 0;
    int64_t engine_ms = engine_deadline_ms(server->engine);
    int64_t restart_ms = MIN(server->image_due_ms, server->restart.due_ms);
    int64_t tick_ms = MIN(server->next_tick_ms, server->replication.status.next_tick_ms);
    int64_t sessions_ms =
        MIN(MIN(server->next_timeout_ms, server->key_waiters.due_ms), server->next_raise_ms);
    int64_t sleep_ms =
        MIN(MIN(tick_ms, sessions_ms), MIN(engine_ms, restart_ms)) - time_steady_ms();
    return MAX(sleep_ms, 0);
}

static void tick(struct server *server)
{
    server_tick(server);
    if (!server->replication.status.is_loading) /* else their boards may be missing */
        engine_prune_retries(server->engine, &server->retries);
}

static int take_turn(struct server *server, struct turn *turn, struct failure *failure)
{
    int error = server_take_events(server, time_to_sleep_ms(server), failure);
    if (error)
        return error;
    obey_signals(server);
    server_read_clocks(server);
    chunk_list_free_some(&server->garbage);
    if (server->now_ms >= server->next_tick_ms)
        tick(server);
    if (server->now_ms >= server->next_raise_ms)
        client_limits_raise_output(server);
    error = commit_and_flush(server, failure);
    if (error)
        return error;
    bool tasks_due = engine_tasks_due(server->engine);
    if (!has_requests(server) && !tasks_due)
        return 0;
    /* The disk and the clients get their work first, to do it while this turn's requests run. */
    loop_submit(server->loop);
    if (tasks_due)
        engine_run_tasks(server->engine);
    if (!pause_holds_requests(server))
        turn_run(turn);
    if (server->interlude_error)
        return fail(failure, server->interlude_error, "%s", server->interlude_failure.text);
    return commit_and_flush(server, failure);
}

static bool has_stopped(const struct server *server)
{
    const struct replication_hooks *replication = &server->replication;
    return server_is_stopping(server) && engine_idle(server->engine) &&
           ((server->connections == 0 && replication->ops->is_drained(replication->self)) ||
            server->now_ms >= server->stop_by_ms);
}

int server_run(struct server *server, int stop_fd, struct failure *failure)
{
    struct turn *turn = turn_create(server, &server->retries);
    if (!turn)
        return fail_errno(failure, -ENOMEM, "cannot start");
    loop_watch(server->loop, stop_fd, on_stop, server);
    standing_watch(server);
    int error = 0;
    while (!error && !has_stopped(server) && !server_is_paused(server))
        error = take_turn(server, turn, failure);
    image_process_close(server);
    turn_destroy(turn);
    return error;
}
