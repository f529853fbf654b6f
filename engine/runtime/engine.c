#include "engine/runtime/engine.h"

#include "engine/checkpoint/restore.h"
#include "engine/core/clock.h"
#include "engine/runtime/replica.h"
#include "engine/tasks/scheduler.h"
#include "engine/wal/wal_tailer.h"
#include "shm/containers/lazy_free.h"

#include <errno.h>
#include <inttypes.h>

/* Under HOTSHELF_ACK_MEMORY, which may lose the last second but no more. */
#define BACKGROUND_DELAY_MS 50
#define BACKGROUND_BYTES MIB
#define BACKGROUND_LAG_MAX_MS 900

/* Timers keep out of a batch this large, or the writes in it would wait long for their sync. */
#define TIMERS_BATCH_FULL (64 * KIB)
#define MARK_DELAY_MS 100
#define TIMERS_REST_MS 500

int engine_open(struct engine *engine, const struct engine_options *options, struct files *files,
                struct recovery *recovery, struct failure *failure)
{
    *engine = (struct engine){.ack = options->ack,
                              .open_batch = 1,
                              .unwritten_since_ms = UNSET,
                              .syncing_since_ms = UNSET,
                              .mark_due_ms = UNSET,
                              .lease_until_ms = UNSET,
                              .takes_writes = options->ack != HOTSHELF_ACK_REPLICA};
    futures_init(&engine->writer.futures);
    struct state *state = &engine->writer.state;
    struct restored restored;
    int error = restore(state, &options->state, files, &restored, failure);
    *recovery = restored.recovery;
    if (!error && (error = wal_end_marker_open(&engine->end_marker, files)))
        fail_errno(failure, error, "cannot open " WAL_END_MARKER_NAME);
    struct log *log = &engine->writer.log;
    uint32_t oldest = recovery->start_file_number;
    if (!error && options->checkpoint.keeps_log)
        oldest = wal_tailer_oldest_file(files, oldest);
    if (!error)
        error = log_open(log, files, recovery, oldest, failure);
    if (!error && (error = id_skip_open(engine)))
        fail_errno(failure, error, "cannot tell whether this is a copy");
    if (error) {
        engine_close(engine);
        return error;
    }
    checkpointer_init(&engine->checkpointer, &engine->writer, &options->checkpoint, recovery,
                      oldest);
    engine->sealed_position = heap_seal(&state->heap);
    heap_publish(&state->heap, engine->sealed_position);
    log->flags = engine->ack == HOTSHELF_ACK_REPLICA ? BATCH_FOR_REPLICA : 0;
    engine->in_doubt = log->doubtful > 0;
    engine->applier.applied = log->end.last;
    if (!options->follows)
        engine_lead(engine, MAX(log->epoch, options->epoch_seen + 1));
    return 0;
}

void engine_close(struct engine *engine)
{
    checkpointer_destroy(&engine->checkpointer);
    wal_end_marker_close(&engine->end_marker);
    log_close(&engine->writer.log);
    futures_destroy(&engine->writer.futures);
    zones_destroy(&engine->writer.zones);
    state_destroy(&engine->writer.state);
}

void engine_set_time(struct engine *engine, int64_t wall_ms, int64_t steady_ms)
{
    engine->clock_ms = MAX(engine->clock_ms, MIN(wall_ms, TIME_MAX_MS));
    engine->steady_ms = steady_ms;
}

int64_t engine_now_ms(const struct engine *engine)
{
    const struct root *root = engine->writer.state.root;
    return root->manual_clock ? root->time_ms : MAX(root->time_ms, engine->clock_ms);
}

void engine_rewind(struct engine *engine)
{
    engine->clock_ms = 0;
    engine->rewinds = true;
}

bool engine_admits(const struct engine *engine)
{
    int64_t oldest_ms = MIN(engine->unwritten_since_ms, engine->syncing_since_ms);
    return engine->takes_writes && engine_holds_lease(engine) && !engine->in_doubt &&
           !engine->id_debt.is_owed &&
           engine->writer.log.synced.last.number >= engine->id_debt.guard_batch &&
           heap_admits(&engine->writer.state.heap) &&
           engine->writer.log.open_size < LOG_BATCH_FULL &&
           engine->steady_ms - BACKGROUND_LAG_MAX_MS < oldest_ms;
}

static struct view view_for(const struct engine *engine, bool latest)
{
    const struct heap *heap = &engine->writer.state.heap;
    struct view view = heap->latest;
    if (!latest && engine_pending(engine) > engine->published_batch)
        view.position = heap->undo.published;
    return view;
}

hotshelf_status engine_read(struct engine *engine, const struct request *request, bool latest,
                            struct reply *reply)
{
    struct view view = view_for(engine, latest);
    return state_read(&view, request, engine->clock_ms, reply);
}

bool engine_wait_is_over(struct engine *engine, const struct wait *wait)
{
    if (wait->for_futures)
        return wait->seen != engine->writer.futures.endings;
    struct view view = view_for(engine, false);
    return !wait->is_over || wait->is_over(wait, &view);
}

struct call engine_call(struct engine *engine, struct refusal *refusal)
{
    struct state *state = &engine->writer.state;
    return (struct call){.view = &state->heap.latest,
                         .root = state->root,
                         .now_ms = engine_now_ms(engine),
                         .writer = &engine->writer,
                         .refusal = refusal};
}

hotshelf_status engine_write(struct engine *engine, const struct request *request,
                             struct reply *reply)
{
    struct refusal refusal;
    struct call call = engine_call(engine, &refusal);
    call.request = request;
    call.reply = reply;
    hotshelf_status status =
        engine->id_debt.is_copy ? id_skip_before_write(engine, &refusal) : HOTSHELF_OK;
    if (status) {
        reply_error(reply, refusal.text);
        return status;
    }
    uint16_t flags = request->command->flags;
    if (!(flags & COMMAND_STEPS || (flags & COMMAND_MANY && request->item_count > 1)))
        return command_run(&call);
    struct writer_savepoint savepoint = writer_begin(&engine->writer);
    status = command_run(&call);
    writer_end(&engine->writer, savepoint, status == HOTSHELF_OK);
    return status;
}

static bool open_batch_used(const struct engine *engine)
{
    return engine->writer.emitted || heap_touched(&engine->writer.state.heap);
}

uint64_t engine_pending(const struct engine *engine)
{
    return engine->open_batch - !open_batch_used(engine);
}

static void seal(struct engine *engine)
{
    if (!open_batch_used(engine))
        return;
    engine->sealed_position = heap_seal(&engine->writer.state.heap);
    engine->before_sealed = engine->writer.log.end.last.number;
    engine->writer.emitted = false;
    engine->open_batch++;
}

static void publish_sealed(struct engine *engine)
{
    if (engine->published_batch == engine->open_batch - 1)
        return;
    heap_publish(&engine->writer.state.heap, engine->sealed_position);
    engine->published_batch = engine->open_batch - 1;
}

/* On the monotonic clock. UNSET also while they wait for a sync, whose end brings a turn anyway. */
static int64_t timers_deadline_ms(struct engine *engine)
{
    size_t full = engine->ack == HOTSHELF_ACK_MEMORY ? 2 * BACKGROUND_BYTES : TIMERS_BATCH_FULL;
    if (engine->closing || engine->writer.log.open_size >= full || !engine_admits(engine))
        return UNSET;
    if (lazy_free_pending(&engine->writer.state.heap))
        return engine->steady_ms;
    int64_t due_ms = scheduler_next_ms(&engine->writer);
    int64_t now_ms = engine_now_ms(engine);
    if (due_ms == UNSET || (due_ms > now_ms && engine->writer.state.root->manual_clock))
        return UNSET;
    return MAX(engine->steady_ms + MIN(due_ms - now_ms, DAY_MS), engine->timers_rest_until_ms);
}

static bool follower_has_slice(const struct engine *engine)
{
    return !engine->leads && !engine->abandoned &&
           applier_has_slice(&engine->applier, &engine->writer);
}

static bool has_slice(const struct engine *engine)
{
    return checkpointer_has_slice(&engine->checkpointer) || follower_has_slice(engine);
}

bool engine_timers_due(struct engine *engine)
{
    return has_slice(engine) || timers_deadline_ms(engine) <= engine->steady_ms;
}

static void apply_slice(struct engine *engine)
{
    for (size_t work = 0; work < APPLIER_SLICE_WORK && follower_has_slice(engine);) {
        if (applier_step(&engine->applier, &engine->writer, &work)) {
            seal(engine);
            publish_sealed(engine);
        }
    }
}

void engine_run_timers(struct engine *engine)
{
    if (checkpointer_has_slice(&engine->checkpointer))
        checkpointer_run_slice(&engine->checkpointer);
    apply_slice(engine);
    if (timers_deadline_ms(engine) > engine->steady_ms)
        return;
    struct refusal refusal;
    struct call call = engine_call(engine, &refusal);
    struct heap *heap = &engine->writer.state.heap;
    if (engine->steady_ms >= engine->timers_rest_until_ms &&
        (id_skip_before_write(engine, &refusal) || scheduler_run(&call)))
        engine->timers_rest_until_ms =
            engine->steady_ms + (heap_awaits_publication(heap) ? 1 : TIMERS_REST_MS);
    if (lazy_free_pending(heap))
        lazy_free_slice(heap);
}

static bool must_pin(const struct engine *engine)
{
    return engine->checkpointer.stage == CHECKPOINT_READY;
}

static void write_sealed(struct engine *engine)
{
    if (must_pin(engine))
        checkpointer_pin(&engine->checkpointer, true);
    else
        log_write(&engine->writer.log);
}

/* Under HOTSHELF_ACK_REPLICA: whether it has been idle since its last facts were committed. */
static bool must_mark(struct engine *engine)
{
    if (engine->writer.log.doubtful > 0)
        engine->mark_due_ms = MIN(engine->mark_due_ms, engine->steady_ms + MARK_DELAY_MS);
    return engine->mark_due_ms != UNSET &&
           (engine->closing || engine->steady_ms >= engine->mark_due_ms);
}

static void commit_to_disk(struct engine *engine)
{
    struct log *log = &engine->writer.log;
    if (log->writing || engine_awaits_others(engine)) {
        engine->mark_due_ms = UNSET;
        return;
    }
    engine->in_doubt = false;
    publish_sealed(engine);
    seal(engine);
    if (log->open_size > 0 || must_pin(engine) || must_mark(engine)) {
        write_sealed(engine);
        engine->mark_due_ms = UNSET;
    } else {
        publish_sealed(engine); /* all that it did was rolled back */
    }
}

/* What was last written is applied from the log's buffer, so the next write has to wait. */
static void commit_received(struct engine *engine)
{
    struct log *log = &engine->writer.log;
    if (applier_busy(&engine->applier))
        return;
    seal(engine); /* as after a checkpoint, whose end is news for those who wait */
    publish_sealed(engine);
    if (log->writing || engine->in_doubt)
        return;
    if (must_pin(engine))
        checkpointer_pin(&engine->checkpointer, false);
    if (log->received_size > 0)
        engine->applier.batches = log_write_received(log);
}

static int64_t background_deadline_ms(const struct engine *engine)
{
    if (engine->unwritten_since_ms == UNSET || engine->writer.log.writing)
        return UNSET;
    return engine->unwritten_since_ms + BACKGROUND_DELAY_MS;
}

/* A clean stop ends the log with a batch that says so, even if that has no facts. */
static bool must_end_log(const struct engine *engine)
{
    const struct log *log = &engine->writer.log;
    return log->end.last.flags & ~log->flags & BATCH_ACKED_EARLY;
}

static void commit_in_background(struct engine *engine)
{
    struct log *log = &engine->writer.log;
    seal(engine);
    publish_sealed(engine);
    if (log->open_size > 0 && engine->unwritten_since_ms == UNSET)
        engine->unwritten_since_ms = engine->steady_ms;
    if (log->writing)
        return;
    engine->syncing_since_ms = UNSET;
    bool is_due = engine->closing || log->open_size >= BACKGROUND_BYTES ||
                  log->end.last.number < engine->id_debt.guard_batch ||
                  engine->steady_ms >= background_deadline_ms(engine);
    if ((log->open_size > 0 && is_due) ||
        ((must_pin(engine) || must_end_log(engine)) && engine_holds_lease(engine))) {
        write_sealed(engine);
        engine->syncing_since_ms = engine->unwritten_since_ms;
        engine->unwritten_since_ms = UNSET;
    }
}

static void rewind_clock(struct engine *engine)
{
    struct refusal refusal;
    struct call call = engine_call(engine, &refusal);
    engine->rewinds = call.root->time_ms - engine->clock_ms > ENGINE_AHEAD_MAX_MS &&
                      writer_emit(&call, HEAP_DELETE, &clock_rewound,
                                  &(struct clock_moved){engine->clock_ms}) != HOTSHELF_OK;
}

int engine_commit(struct engine *engine, struct failure *failure)
{
    struct log *log = &engine->writer.log;
    if (log->error)
        return fail_errno(failure, log->error, "cannot write and sync %s",
                          batch_file_name(log->end.file_number).text);
    if (engine->applier.error && !engine_must_reload(engine))
        return fail(failure, engine->applier.error, "the leader's batch %" PRIu64 " %s",
                    engine->applier.applied.number + 1,
                    engine->applier.error == -ENOTSUP ? "was written by a newer release"
                                                      : "does not fit the data before it");
    checkpointer_advance(&engine->checkpointer, engine->steady_ms, engine_committed(engine));
    if (engine->abandoned)
        return 0;
    id_skip_advance(engine);
    if (engine->rewinds && !engine->closing && engine_admits(engine))
        rewind_clock(engine);
    if (!engine->leads)
        commit_received(engine);
    else if (engine->ack == HOTSHELF_ACK_MEMORY)
        commit_in_background(engine);
    else
        commit_to_disk(engine);
    wal_end_marker_follow(&engine->end_marker, &log->synced.last, engine->steady_ms,
                          engine->closing);
    return 0;
}

int64_t engine_deadline_ms(struct engine *engine)
{
    if (has_slice(engine))
        return engine->steady_ms;
    if (engine->abandoned)
        return UNSET;
    int64_t timers_ms = timers_deadline_ms(engine);
    int64_t writes_ms = MIN(background_deadline_ms(engine), engine->end_marker.due_ms);
    return MIN(MIN(timers_ms, engine->mark_due_ms), writes_ms);
}

void engine_finish(struct engine *engine)
{
    engine->closing = engine->checkpointer.closing = true;
    log_stop_preparing(&engine->writer.log);
}

void engine_abandon(struct engine *engine)
{
    engine->abandoned = engine->checkpointer.abandoned = true;
    engine->takes_writes = false;
    log_stop_preparing(&engine->writer.log);
}

bool engine_idle(const struct engine *engine)
{
    const struct log *log = &engine->writer.log;
    if (log_busy(log) || !checkpointer_idle(&engine->checkpointer) || engine->end_marker.writing)
        return false;
    return engine->abandoned || (engine_is_settled(engine) && !engine_awaits_others(engine) &&
                                 engine->end_marker.number == log->synced.last.number);
}
