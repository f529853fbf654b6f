#include "engine/runtime/engine_handover.h"

#include "engine/runtime/engine_private.h"
#include "engine/runtime/event_store.h"
#include "shm/containers/lazy_free.h"

const char *engine_obstacle(const struct engine *engine)
{
    const struct state *state = &engine->writer.state;
    if (engine->phase > ENGINE_PAUSING || engine->applier.error)
        return "a reload of the data";
    if (!checkpointer_idle(&engine->checkpointer) || state->heap.snapshot.mapped > 0 ||
        engine->checkpointer.image == IMAGE_BUILDING)
        return "a checkpoint";
    if (!TAILQ_EMPTY(&engine->scheduler.futures.all))
        return "a long command";
    if (lazy_free_pending(&state->heap))
        return "the freeing of deleted data";
    return state->defrag.phase == DEFRAG_IDLE ? NULL : "defragmentation";
}

void engine_pause(struct engine *engine)
{
    INVARIANT(engine->phase == ENGINE_RUNNING);
    engine->phase = ENGINE_PAUSING;
    log_stop_preparing(&engine->writer.log);
}

bool engine_is_paused(const struct engine *engine)
{
    return engine->phase == ENGINE_PAUSING && !engine_obstacle(engine) && engine_idle(engine) &&
           !engine->events.spill.is_written;
}

void engine_unpause(struct engine *engine)
{
    if (engine->phase != ENGINE_PAUSING)
        return;
    engine->phase = ENGINE_RUNNING;
    engine->writer.log.closing = false;
}

static void hand_over_progress(struct engine *engine, struct handover *handover)
{
    HANDOVER(handover, engine->role);
    HANDOVER(handover, engine->phase);
    HANDOVER(handover, engine->id_debt);
    HANDOVER(handover, engine->stock_guard);
    HANDOVER(handover, engine->clock_ms);
    HANDOVER(handover, engine->rewinds);
    HANDOVER(handover, engine->open_batch);
    HANDOVER(handover, engine->published_batch);
    HANDOVER(handover, engine->sealed_position);
    HANDOVER(handover, engine->before_sealed);
    HANDOVER(handover, engine->applier.applied);
    HANDOVER(handover, engine->takes_writes);
    HANDOVER(handover, engine->lease_until_ms);
    HANDOVER(handover, engine->replicated);
}

static void go_on(struct engine *engine, const struct engine_options *options, struct files *files,
                  struct handover *handover)
{
    struct heap *heap = &engine->writer.state.heap;
    size_t memory_bytes = MIN(options->state.memory_bytes, heap->segment.most);
    if (memory_bytes > heap->segment.size - heap->segment.headroom)
        handover_check(handover, heap_grow(heap, memory_bytes));
    handover_check(handover, wal_end_marker_open(&engine->end_marker, files));
    if (!handover_check(handover, writer_init(&engine->writer)))
        return;
    engine->end_marker.number = engine->writer.log.synced.last.number;
    files->remove(files, EVENT_DRAFT_NAME);
    event_store_open(engine);
    engine_unpause(engine);
}

void engine_hand_over(struct engine *engine, const struct engine_options *options,
                      struct files *files, struct handover *handover)
{
    INVARIANT(handover->is_successor || engine_is_paused(engine));
    if (handover->is_successor)
        engine_init(engine, options, files);
    state_hand_over(&engine->writer.state, &options->state, handover);
    if (handover->error)
        return;
    log_hand_over(&engine->writer.log, files, handover);
    if (handover->is_successor)
        checkpointer_init(&engine->checkpointer, &engine->writer, &options->checkpoint,
                          &(struct recovery){0}, 0, &engine->events.catalog.reliance);
    checkpointer_hand_over(&engine->checkpointer, handover);
    event_catalog_hand_over(&engine->events.catalog, handover);
    event_spill_hand_over(&engine->events.spill, handover);
    purge_hand_over(&engine->purge, handover);
    hand_over_progress(engine, handover);
    if (handover->is_successor && !handover->error)
        go_on(engine, options, files, handover);
}
