/* Opens, stops and closes the engine, and keeps its time. */
#include "engine/checkpoint/restore.h"
#include "engine/domains/events/tasks/event_recovery.h"
#include "engine/runtime/engine_private.h"
#include "engine/runtime/event_store.h"
#include "engine/runtime/id_skip.h"
#include "engine/runtime/replica.h"
#include "engine/wal/wal_tailer.h"

#include <errno.h>
#include <stdlib.h>

struct engine *engine_create(void)
{
    return calloc(1, sizeof(struct engine));
}

void engine_destroy(struct engine *engine)
{
    if (engine)
        engine_close(engine);
    free(engine);
}

void engine_init(struct engine *engine, const struct engine_options *options, struct files *files)
{
    *engine = (struct engine){.ack = options->ack,
                              .open_batch = 1,
                              .unwritten_since_ms = UNSET,
                              .syncing_since_ms = UNSET,
                              .mark_due_ms = UNSET,
                              .lease_until_ms = UNSET,
                              .takes_writes = options->ack != HOTSHELF_ACK_REPLICA};
    scheduler_init(&engine->scheduler, &engine->writer);
    engine_add_tasks(engine);
    event_spill_init(&engine->events.spill, &engine->writer.state, files, &engine->events.catalog,
                     &(struct spill_options){options->spill_after_events,
                                             options->event_frame_bytes,
                                             options->event_file_bytes});
}

static int recover(struct engine *engine, const struct engine_options *options, struct files *files,
                   struct restored *restored, struct failure *failure)
{
    struct state *state = &engine->writer.state;
    struct event_store *store = &engine->events;
    struct event_recovery events;
    event_recovery_init(&events, files, &store->catalog, &store->spill);
    int error = restore(state, &options->state, files, &events.hooks, restored, failure);
    if (error == -ENOMEM && events.spill_failure.text[0]) {
        struct failure effect = *failure;
        fail(failure, error, "%s; with them in memory, %s", events.spill_failure.text, effect.text);
    }
    return error;
}

/* An image that was not used may be of an earlier checkpoint, with data that has been deleted. */
static void keep_or_remove_image(struct engine *engine, struct files *files,
                                 const struct restored *restored)
{
    engine->image_failure = restored->image_failure;
    engine->checkpointer.image = restored->used_image ? IMAGE_READY : IMAGE_NONE;
    files->remove(files, IMAGE_DRAFT_NAME);
    if (!restored->used_image)
        files->remove(files, IMAGE_NAME);
}

int engine_open(struct engine *engine, const struct engine_options *options, struct files *files,
                struct recovery *recovery, struct failure *failure)
{
    engine_init(engine, options, files);
    struct state *state = &engine->writer.state;
    struct restored restored;
    int error = recover(engine, options, files, &restored, failure);
    *recovery = restored.recovery;
    if (!error && (error = writer_init(&engine->writer)))
        fail_errno(failure, error, "cannot start");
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
                      oldest, &engine->events.catalog.reliance);
    keep_or_remove_image(engine, files, &restored);
    files->remove(files, EVENT_DRAFT_NAME);
    engine->sealed_position = heap_seal(&state->heap);
    heap_publish(&state->heap, engine->sealed_position);
    event_store_open(engine);
    log->flags = engine->ack == HOTSHELF_ACK_REPLICA ? BATCH_FOR_REPLICA : 0;
    engine->role = log->doubtful > 0 ? ENGINE_FOLLOWER_IN_DOUBT : ENGINE_FOLLOWER;
    engine->applier.applied = log->end.last;
    if (!options->follows)
        engine_lead(engine, MAX(log->epoch, options->epoch_seen + 1));
    return 0;
}

void engine_close(struct engine *engine)
{
    checkpointer_destroy(&engine->checkpointer);
    purge_destroy(&engine->purge);
    event_store_close(engine);
    wal_end_marker_close(&engine->end_marker);
    log_close(&engine->writer.log);
    futures_destroy(&engine->scheduler.futures);
    writer_destroy(&engine->writer);
    state_destroy(&engine->writer.state);
}

const struct segment *engine_segment(const struct engine *engine)
{
    return &engine->writer.state.heap.segment;
}

void engine_set_time(struct engine *engine, int64_t wall_ms, int64_t steady_ms)
{
    engine->clock_ms = MAX(engine->clock_ms, MIN(wall_ms, TIME_MAX_MS));
    engine->writer.steady_ms = steady_ms;
}

int64_t engine_now_ms(const struct engine *engine)
{
    const struct root *root = engine->writer.state.root;
    return root->manual_clock ? root->time_ms : MAX(root->time_ms, engine->clock_ms);
}

int64_t engine_stored_ms(const struct engine *engine)
{
    return engine->writer.state.root->time_ms;
}

int64_t engine_clock_ms(const struct engine *engine)
{
    return engine->clock_ms;
}

void engine_rewind(struct engine *engine)
{
    engine->clock_ms = 0;
    engine->rewinds = true;
}

void engine_stop_file_jobs(struct engine *engine)
{
    log_stop_preparing(&engine->writer.log);
}

void engine_finish(struct engine *engine)
{
    if (engine->phase < ENGINE_FINISHING)
        engine->phase = ENGINE_FINISHING;
    engine->checkpointer.closing = engine->writer.log.is_stopping = true;
    engine_stop_file_jobs(engine);
}

void engine_abandon(struct engine *engine)
{
    engine->phase = ENGINE_ABANDONED;
    engine->checkpointer.abandoned = true;
    engine->takes_writes = false;
    engine_stop_file_jobs(engine);
}

bool engine_is_abandoned(const struct engine *engine)
{
    return engine->phase == ENGINE_ABANDONED;
}

bool engine_idle(const struct engine *engine)
{
    const struct log *log = &engine->writer.log;
    if (log_busy(log) || !checkpointer_idle(&engine->checkpointer) || engine->end_marker.writing ||
        event_store_busy(engine))
        return false;
    return engine_is_abandoned(engine) ||
           (engine_is_settled(engine) && !engine_awaits_others(engine) &&
            engine->end_marker.number == log->synced.last.number);
}
