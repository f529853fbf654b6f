#include "engine/engine.h"

#include "engine/restore.h"
#include "engine/timers.h"
#include "shm/scrap.h"

/* Under HOTSHELF_ACK_MEMORY, which may lose the last second but no more. */
#define BACKGROUND_DELAY_MS 50
#define BACKGROUND_BYTES MIB
#define BACKGROUND_LAG_MAX_MS 900

/* Timers keep out of a batch this large, or the writes in it would wait long for their sync. */
#define TIMERS_BATCH_FULL (64 * KIB)
#define TIMERS_REST_MS 500
#define SCRAP_SLICE_OBJECTS 8192

int engine_open(struct engine *engine, const struct engine_options *options, struct files *files,
                struct recovery *recovery, struct failure *failure)
{
    *engine = (struct engine){.ack = options->ack,
                              .open_batch = 1,
                              .unwritten_since_ms = UNSET,
                              .syncing_since_ms = UNSET};
    jobs_init(&engine->writer.jobs);
    struct state *state = &engine->writer.state;
    struct restored restored;
    int error = restore(state, &options->state, files, &restored, failure);
    *recovery = restored.recovery;
    if (!error && (error = witness_open(&engine->witness, files)))
        fail_errno(failure, error, "cannot open " WITNESS_NAME);
    if (!error)
        error = log_open(&engine->writer.log, files, recovery, failure);
    if (error) {
        engine_close(engine);
        return error;
    }
    checkpointer_init(&engine->checkpointer, &engine->writer, &options->checkpoint, recovery);
    engine->sealed_position = heap_seal(&state->heap);
    heap_publish(&state->heap, engine->sealed_position);
    return 0;
}

void engine_close(struct engine *engine)
{
    checkpointer_destroy(&engine->checkpointer);
    witness_close(&engine->witness);
    log_close(&engine->writer.log);
    jobs_destroy(&engine->writer.jobs);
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

bool engine_admits(const struct engine *engine)
{
    int64_t oldest_ms = MIN(engine->unwritten_since_ms, engine->syncing_since_ms);
    return heap_admits(&engine->writer.state.heap) &&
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
    if (wait->for_jobs)
        return wait->seen != engine->writer.jobs.endings;
    struct view view = view_for(engine, false);
    return !wait->is_over || wait->is_over(wait, &view);
}

static struct call call_to_write(struct engine *engine, struct refusal *refusal)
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
    struct call call = call_to_write(engine, &refusal);
    call.request = request;
    call.reply = reply;
    uint16_t flags = request->command->flags;
    if (!(flags & COMMAND_STEPS || (flags & COMMAND_MANY && request->item_count > 1)))
        return command_run(&call);
    struct writer_savepoint savepoint = writer_begin(&engine->writer);
    hotshelf_status status = command_run(&call);
    writer_end(&engine->writer, savepoint, status == HOTSHELF_OK);
    return status;
}

/* On the monotonic clock. UNSET also while they wait for a sync, whose end brings a turn anyway. */
static int64_t timers_deadline_ms(struct engine *engine)
{
    size_t full = engine->ack == HOTSHELF_ACK_DISK ? TIMERS_BATCH_FULL : 2 * BACKGROUND_BYTES;
    if (engine->closing || engine->writer.log.open_size >= full || !engine_admits(engine))
        return UNSET;
    if (scrap_pending(&engine->writer.state.heap))
        return engine->steady_ms;
    int64_t due_ms = timers_next_ms(&engine->writer);
    int64_t now_ms = engine_now_ms(engine);
    if (due_ms == UNSET || (due_ms > now_ms && engine->writer.state.root->manual_clock))
        return UNSET;
    return MAX(engine->steady_ms + MIN(due_ms - now_ms, DAY_MS), engine->timers_rest_until_ms);
}

bool engine_timers_due(struct engine *engine)
{
    return checkpointer_has_slice(&engine->checkpointer) ||
           timers_deadline_ms(engine) <= engine->steady_ms;
}

void engine_run_timers(struct engine *engine)
{
    if (checkpointer_has_slice(&engine->checkpointer))
        checkpointer_run_slice(&engine->checkpointer);
    if (timers_deadline_ms(engine) > engine->steady_ms)
        return;
    struct refusal refusal;
    struct call call = call_to_write(engine, &refusal);
    struct heap *heap = &engine->writer.state.heap;
    if (engine->steady_ms >= engine->timers_rest_until_ms && timers_run(&call) != HOTSHELF_OK)
        engine->timers_rest_until_ms =
            engine->steady_ms + (heap_awaits_publication(heap) ? 1 : TIMERS_REST_MS);
    if (scrap_pending(heap)) {
        heap_touch(heap); /* what is freed can be used again only after its batch is published */
        /* Under a snapshot, each object is copied as it goes. */
        scrap_clear(heap, heap->snapshot.position ? SCRAP_SLICE_OBJECTS / 8 : SCRAP_SLICE_OBJECTS);
    }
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

static bool must_pin(const struct engine *engine)
{
    return engine->checkpointer.stage == CHECKPOINT_READY;
}

static void write_sealed(struct engine *engine)
{
    if (must_pin(engine))
        checkpointer_pin(&engine->checkpointer);
    else
        log_write(&engine->writer.log);
}

static void commit_to_disk(struct engine *engine)
{
    struct log *log = &engine->writer.log;
    if (log->writing)
        return;
    publish_sealed(engine);
    seal(engine);
    if (log->open_size > 0 || must_pin(engine))
        write_sealed(engine);
    else
        publish_sealed(engine); /* all that it did was rolled back */
}

static int64_t background_deadline_ms(const struct engine *engine)
{
    if (engine->unwritten_since_ms == UNSET || engine->writer.log.writing)
        return UNSET;
    return engine->unwritten_since_ms + BACKGROUND_DELAY_MS;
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
                  engine->steady_ms >= background_deadline_ms(engine);
    if ((log->open_size > 0 && is_due) || must_pin(engine)) {
        write_sealed(engine);
        engine->syncing_since_ms = engine->unwritten_since_ms;
        engine->unwritten_since_ms = UNSET;
    }
}

int engine_commit(struct engine *engine, struct failure *failure)
{
    struct log *log = &engine->writer.log;
    if (log->error)
        return fail_errno(failure, log->error, "cannot write and sync %s",
                          batch_file_name(log->end.file_number).text);
    checkpointer_advance(&engine->checkpointer, engine->steady_ms);
    if (engine->ack == HOTSHELF_ACK_MEMORY)
        commit_in_background(engine);
    else
        commit_to_disk(engine);
    witness_follow(&engine->witness, &log->synced, engine->steady_ms, engine->closing);
    return 0;
}

int64_t engine_deadline_ms(struct engine *engine)
{
    int64_t timers_ms = timers_deadline_ms(engine);
    int64_t writes_ms = MIN(background_deadline_ms(engine), engine->witness.due_ms);
    return checkpointer_has_slice(&engine->checkpointer) ? engine->steady_ms
                                                         : MIN(timers_ms, writes_ms);
}

void engine_finish(struct engine *engine)
{
    engine->closing = engine->checkpointer.closing = true;
    log_stop_preparing(&engine->writer.log);
}

bool engine_idle(const struct engine *engine)
{
    const struct log *log = &engine->writer.log;
    return !log_busy(log) && log->open_size == 0 && checkpointer_idle(&engine->checkpointer) &&
           !engine->witness.writing && engine->witness.number == log->synced.number;
}
