/*
 * Moves batches along: open, sealed, written, synced, published. At most one is being synced, while
 * the next gathers. Nothing is published before it meets the ack level.
 */
#include "engine/core/clock.h"
#include "engine/runtime/engine_private.h"
#include "engine/runtime/event_store.h"
#include "engine/runtime/id_skip.h"
#include "engine/runtime/replica.h"

#include <errno.h>
#include <inttypes.h>

/* Under HOTSHELF_ACK_MEMORY, which may lose the last second but no more. */
#define BACKGROUND_DELAY_MS 50
#define BACKGROUND_LAG_MAX_MS 900

#define MARK_DELAY_MS 100

static inline bool admits_up_to(const struct engine *engine, size_t batch_full)
{
    int64_t oldest_ms = MIN(engine->unwritten_since_ms, engine->syncing_since_ms);
    return engine->takes_writes && engine_holds_lease(engine) && !engine_is_in_doubt(engine) &&
           !engine->id_debt.is_owed &&
           engine->writer.log.synced.last.number >= engine->id_debt.guard_batch &&
           heap_admits(&engine->writer.state.heap) && engine->writer.log.open_size < batch_full &&
           engine->writer.steady_ms - BACKGROUND_LAG_MAX_MS < oldest_ms;
}

bool engine_admits(const struct engine *engine)
{
    return admits_up_to(engine,
                        MIN(engine->writer.log.space.batch_full, engine->events.batch_limit));
}

/* Such a write makes no events, so it need not wait for those in memory to reach the disk. */
bool engine_admits_freeing(const struct engine *engine)
{
    return admits_up_to(engine, LOG_BATCH_FULL) &&
           log_room(&engine->writer.log) >= 2 * WRITER_STEP_LOG_BYTES;
}

bool engine_may_admit_freeing_soon(const struct engine *engine)
{
    return engine->writer.log.space.frame_bytes > 0;
}

bool engine_disk_is_full(const struct engine *engine)
{
    return engine->writer.log.space.is_full;
}

static bool open_batch_used(const struct engine *engine)
{
    return engine->writer.emitted || heap_touched(&engine->writer.state.heap);
}

uint64_t engine_pending(const struct engine *engine)
{
    return engine->open_batch - !open_batch_used(engine);
}

uint64_t engine_published(const struct engine *engine)
{
    return engine->published_batch;
}

void engine_seal(struct engine *engine)
{
    if (!open_batch_used(engine))
        return;
    engine->sealed_position = heap_seal(&engine->writer.state.heap);
    engine->before_sealed = engine->writer.log.end.last.number;
    engine->writer.emitted = false;
    engine->open_batch++;
}

void engine_publish_sealed(struct engine *engine)
{
    if (engine->published_batch == engine->open_batch - 1)
        return;
    heap_publish(&engine->writer.state.heap, engine->sealed_position);
    engine->published_batch = engine->open_batch - 1;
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
        engine->mark_due_ms = MIN(engine->mark_due_ms, engine->writer.steady_ms + MARK_DELAY_MS);
    return engine->mark_due_ms != UNSET &&
           (engine->phase != ENGINE_RUNNING || engine->writer.steady_ms >= engine->mark_due_ms);
}

static void commit_to_disk(struct engine *engine)
{
    struct log *log = &engine->writer.log;
    if (log->writing || engine_awaits_others(engine)) {
        engine->mark_due_ms = UNSET;
        return;
    }
    engine_change_role(engine, ENGINE_LEADER);
    engine_publish_sealed(engine);
    engine_seal(engine);
    if (log->open_size > 0 || must_pin(engine) || must_mark(engine)) {
        write_sealed(engine);
        engine->mark_due_ms = UNSET;
    } else {
        engine_publish_sealed(engine); /* all that it did was rolled back */
    }
}

/* What was last written is applied from the log's buffer, so the next write has to wait. */
static void commit_received(struct engine *engine)
{
    struct log *log = &engine->writer.log;
    if (applier_busy(&engine->applier))
        return;
    engine_seal(engine); /* as after a checkpoint, whose end is news for those who wait */
    engine_publish_sealed(engine);
    if (log->writing || engine_is_in_doubt(engine))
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
    engine_seal(engine);
    engine_publish_sealed(engine);
    if (log->open_size > 0 && engine->unwritten_since_ms == UNSET)
        engine->unwritten_since_ms = engine->writer.steady_ms;
    if (log->writing)
        return;
    engine->syncing_since_ms = UNSET;
    bool is_due = engine->phase != ENGINE_RUNNING || log->open_size >= BACKGROUND_BYTES ||
                  log->end.last.number < engine->id_debt.guard_batch ||
                  event_store_hurries_log(engine) ||
                  engine->writer.steady_ms >= background_deadline_ms(engine);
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
    log_watch_disk(log, engine->writer.steady_ms);
    checkpointer_advance(&engine->checkpointer, engine->writer.steady_ms, engine_committed(engine));
    if (purge_advance(engine)) /* or nothing might wake the server to begin that run */
        checkpointer_advance(&engine->checkpointer, engine->writer.steady_ms,
                             engine_committed(engine));
    if (engine_is_abandoned(engine))
        return 0;
    id_skip_advance(engine);
    if (engine->rewinds && engine->phase == ENGINE_RUNNING && engine_admits(engine))
        rewind_clock(engine);
    if (engine->events.owes_retention && engine->phase == ENGINE_RUNNING && engine_admits(engine))
        event_store_log_retention(engine);
    event_store_evict(engine);
    if (!engine_leads(engine))
        commit_received(engine);
    else if (engine->ack == HOTSHELF_ACK_MEMORY)
        commit_in_background(engine);
    else
        commit_to_disk(engine);
    wal_end_marker_follow(&engine->end_marker, &log->synced.last, engine->writer.steady_ms,
                          engine->phase != ENGINE_RUNNING);
    event_store_advance(engine);
    return 0;
}

int64_t engine_commit_due_ms(const struct engine *engine)
{
    int64_t background_ms = background_deadline_ms(engine);
    int64_t retry_ms = log_retry_ms(&engine->writer.log);
    return MIN(MIN(background_ms, engine->mark_due_ms), MIN(engine->end_marker.due_ms, retry_ms));
}
