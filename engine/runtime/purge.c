#include "engine/runtime/purge.h"

#include "engine/runtime/engine_private.h"
#include "shm/containers/lazy_free.h"

#define RETRY_MS (60 * SECOND_MS) /* after the disk has failed it */
#define PAUSE_MS 10               /* while it waits for other work */
#define STREAM_BLOCK_WORK (16 * TASK_FACT_WORK)
#define WIPE_WORK (8 * TASK_FACT_WORK) /* of a chunk */
#define RELEASED_AT_ONCE 4096

static void enter(struct purge *purge, enum purge_stage stage)
{
    purge->stage = stage;
    purge->part = 0;
    purge->next = purge->last = 0;
}

static void end_stage(struct purge *purge)
{
    enter(purge, purge->stage == PURGE_CHECKPOINT ? PURGE_IDLE : purge->stage + 1);
}

/* True once, when a run that it has asked for is good. `next` is the run that is awaited. */
static bool make_checkpoint(struct engine *engine)
{
    struct purge *purge = &engine->purge;
    struct checkpointer *checkpointer = &engine->checkpointer;
    if (purge->next == 0)
        purge->next = checkpointer_request(checkpointer);
    if (purge->next > checkpointer->runs)
        return false;
    bool is_good = purge->next <= checkpointer->last_good_run;
    if (!is_good)
        purge->rest_until_ms = engine->writer.steady_ms + RETRY_MS;
    purge->next = 0;
    return is_good;
}

/* `last` is the first file after its own checkpoint. Those before may outlive one, for followers.
 */
static void replace_log(struct engine *engine)
{
    struct purge *purge = &engine->purge;
    const struct checkpointer *checkpointer = &engine->checkpointer;
    if (purge->next > 0 && make_checkpoint(engine) && purge->last == 0)
        purge->last = checkpointer->start_file_number;
    if (purge->next > 0 || engine->writer.steady_ms < purge->rest_until_ms)
        return;
    bool is_replaced = purge->last > 0 && checkpointer->reclaim.next_number >= purge->last;
    if (is_replaced && !checkpointer->reclaim.busy)
        end_stage(purge);
    else if (!is_replaced && (purge->last == 0 || !checkpointer_holds_log(checkpointer)))
        make_checkpoint(engine);
}

static void rewrite_files(struct engine *engine)
{
    struct purge *purge = &engine->purge;
    if (!purge->rewrite.spill)
        event_rewrite_begin(&purge->rewrite, &engine->events.spill, purge->round);
    int result = event_rewrite_advance(&purge->rewrite, log_promised_bytes(&engine->writer.log));
    if (result > 0) {
        event_rewrite_end(&purge->rewrite);
        end_stage(purge);
    } else if (result < 0 || !purge->rewrite.working) {
        purge->rest_until_ms = engine->writer.steady_ms + (result < 0 ? RETRY_MS : PAUSE_MS);
    }
}

static bool is_at_work(const struct engine *engine)
{
    return engine->phase == ENGINE_RUNNING &&
           engine->writer.steady_ms >= engine->purge.rest_until_ms;
}

bool purge_advance(struct engine *engine)
{
    struct purge *purge = &engine->purge;
    const struct erasures *erasures = erasures_peek(&engine->writer.state);
    if ((purge->stage == PURGE_IDLE && !erasures_have_ripe(erasures)) || !is_at_work(engine))
        return false;
    if (purge->stage == PURGE_IDLE)
        *purge =
            (struct purge){PURGE_LOG, erasures_ripe_round(erasures), 0, engine->writer.steady_ms};
    if (purge->stage == PURGE_LOG)
        replace_log(engine);
    if (purge->stage == PURGE_FILES)
        rewrite_files(engine);
    if (purge->stage == PURGE_CACHE &&
        event_loader_drop_frames(&engine->events.loader, &purge->next))
        end_stage(purge);
    if (purge->stage == PURGE_LAZY_FREE && !lazy_free_pending(&engine->writer.state.heap))
        end_stage(purge);
    if (purge->stage == PURGE_CHECKPOINT && make_checkpoint(engine))
        end_stage(purge);
    return purge->stage == PURGE_LOG || purge->stage == PURGE_CHECKPOINT;
}

int64_t purge_due_ms(const struct engine *engine)
{
    const struct purge *purge = &engine->purge;
    if (engine->phase != ENGINE_RUNNING)
        return UNSET;
    if (purge->stage == PURGE_IDLE)
        return erasures_have_ripe(erasures_peek(&engine->writer.state)) ? engine->writer.steady_ms
                                                                        : UNSET;
    return purge->rest_until_ms > engine->writer.steady_ms ? purge->rest_until_ms : UNSET;
}

static void purge_event(uint64_t number, char *event, size_t size, void *context)
{
    struct engine *engine = context;
    topics_purge_event(&engine->writer.state, engine->purge.round, engine->purge.part, number,
                       event, size);
}

/* `part` is the topic. Events that come while it goes through one are too new to matter. */
static void blank_block(struct engine *engine)
{
    struct purge *purge = &engine->purge;
    struct state *state = &engine->writer.state;
    const struct topics *topics = heap_peek(&state->heap, state->root->topics);
    const struct stream *stream = &topics->streams[purge->part];
    if (purge->next == 0)
        purge->last = stream->newest;
    if (stream->tail)
        purge->next = stream_edit_block(&state->heap, stream, purge->next, purge_event, engine);
    if (stream->tail && purge->next <= purge->last)
        return;
    purge->next = 0;
    if (++purge->part == TOPICS)
        end_stage(purge);
}

static void forget_erasure(struct engine *engine)
{
    struct purge *purge = &engine->purge;
    if (erasures_forget_next(&engine->writer.state, purge->round, &purge->part))
        purge->forgotten++;
    else if (purge->part == 0)
        end_stage(purge);
}

/* `last` is a position after all that has been freed. It is published before the second step. */
static void release_limbo(struct purge *purge, struct heap *heap)
{
    if (purge->last == 0) {
        heap_touch(heap);
        purge->last = heap->undo.mark;
    } else if (heap_release_before(heap, purge->last, RELEASED_AT_ONCE)) {
        end_stage(purge);
    }
}

static void wipe_chunk(struct purge *purge, struct heap *heap, struct budget *budget)
{
    if (++purge->part < heap->slabs.chunks_backed)
        budget->spent += WIPE_WORK + slabs_wipe_chunk(&heap->slabs, purge->part);
    else
        end_stage(purge);
}

static void wipe_undo(struct purge *purge, struct undo *undo)
{
    if (purge->next >= MIN(undo->backed, undo->size)) {
        end_stage(purge);
        return;
    }
    undo_wipe(undo, purge->next, SHM_CHUNK);
    purge->next += SHM_CHUNK;
}

bool purge_has_slice(const struct engine *engine)
{
    const struct purge *purge = &engine->purge;
    const struct undo *undo = &engine->writer.state.heap.undo;
    switch (purge->stage) {
    case PURGE_STREAMS:
    case PURGE_ERASURES:
    case PURGE_BLOCKS:
        return is_at_work(engine);
    case PURGE_LIMBO:
        return is_at_work(engine) && purge->last <= undo->published;
    case PURGE_UNDO:
        return is_at_work(engine) &&
               (purge->next >= undo->size || undo_can_wipe(undo, purge->next, SHM_CHUNK));
    default:
        return false;
    }
}

/* A follower may be living in its headroom. */
static enum heap_need need_of(const struct engine *engine)
{
    if (engine->purge.stage == PURGE_STREAMS)
        return HEAP_FREE;
    return engine->role == ENGINE_LEADER ? HEAP_DELETE : HEAP_REPLAY;
}

void purge_step(struct engine *engine, struct budget *budget)
{
    struct purge *purge = &engine->purge;
    struct heap *heap = &engine->writer.state.heap;
    if (purge->stage == PURGE_LIMBO) {
        budget->spent += budget->limit;
        release_limbo(purge, heap);
    } else if (purge->stage == PURGE_BLOCKS) {
        wipe_chunk(purge, heap, budget);
    } else if (purge->stage == PURGE_UNDO) {
        budget->spent += WIPE_WORK;
        wipe_undo(purge, &heap->undo);
    } else if (heap_reserve(heap, need_of(engine))) {
        purge->rest_until_ms = engine->writer.steady_ms + PAUSE_MS;
    } else if (purge->stage == PURGE_STREAMS) {
        budget->spent += STREAM_BLOCK_WORK;
        blank_block(engine);
    } else {
        budget->spent += TASK_FACT_WORK;
        forget_erasure(engine);
    }
}

void purge_hand_over(struct purge *purge, struct handover *handover)
{
    HANDOVER(handover, purge->stage);
    HANDOVER(handover, purge->round);
    HANDOVER(handover, purge->forgotten);
    HANDOVER(handover, purge->began_ms);
}

void purge_destroy(struct purge *purge)
{
    event_rewrite_end(&purge->rewrite);
}
