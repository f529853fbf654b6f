#include "engine/runtime/engine_stats.h"

#include "engine/domains/board/tasks/board_private.h"
#include "engine/domains/coupon/tasks/coupon_private.h"
#include "engine/domains/todo/tasks/todo_private.h"
#include "engine/runtime/engine_private.h"
#include "engine/runtime/replica.h"

struct engine_stats engine_stats(const struct engine *engine)
{
    const struct heap *heap = &engine->writer.state.heap;
    const struct defrag *defrag = &engine->writer.state.defrag;
    struct engine_stats stats = {
        .used_bytes = heap_used_bytes(heap),
        .backed_bytes = heap_backed_bytes(heap),
        .capacity_bytes = heap_capacity_bytes(heap),
        .available_bytes = defrag_available_bytes(defrag, heap),
        .fragmented_bytes = slabs_fragmented_bytes(&heap->slabs),
        .defrag_passes = defrag->passes,
        .defrag_moves = defrag->moved,
        .is_defragmenting = defrag->phase != DEFRAG_IDLE,
        .restart_bytes = segment_size_to_match(&heap->segment),
        .most_bytes = heap->segment.most,
        .limit_bytes = heap->segment.size - heap->segment.headroom,
        .log_bytes = engine->writer.log.totals.bytes - engine->checkpointer.saved.bytes,
        .board_meters = board_private_of(&engine->writer)->meters,
        .claim_meters = &coupon_private_of(&engine->writer)->meters,
    };
    memcpy(stats.reconciles, todo_private_of(&engine->writer)->reconciles, sizeof stats.reconciles);
    return stats;
}

int engine_raise_memory(struct engine *engine, size_t bytes)
{
    engine->scheduler.futures.endings++; /* writes that wait for memory may have it now */
    return heap_grow(&engine->writer.state.heap, bytes);
}

struct checkpoint_status engine_checkpoints(const struct engine *engine)
{
    const struct checkpointer *checkpointer = &engine->checkpointer;
    return (struct checkpoint_status){
        .runs = checkpointer->runs,
        .last_good_run = checkpointer->last_good_run,
        .failure = checkpointer->failure.text,
        .size = checkpointer->size,
        .is_busy = !checkpointer_idle(checkpointer),
    };
}

struct purge_status engine_purge(const struct engine *engine)
{
    const struct purge *purge = &engine->purge;
    bool is_running = purge->stage != PURGE_IDLE;
    return (struct purge_status){
        .erasures =
            erasures_peek(&engine->writer.state)->users.count + (is_running ? purge->forgotten : 0),
        .running_ms = is_running ? engine->writer.steady_ms - purge->began_ms : UNSET,
        .failure = purge->rewrite.failure.text[0] ? purge->rewrite.failure.text : NULL,
    };
}

const struct kind_meter *engine_kind_meters(struct engine *engine)
{
    struct gate_meters *meters = &todo_private_of(&engine->writer)->gates;
    struct state *state = &engine->writer.state;
    gate_meters_settle(meters, &state->heap.latest, state->root);
    return meters->kinds;
}

hotshelf_ack engine_ack(const struct engine *engine)
{
    return engine->ack;
}

int64_t engine_task_lag_ms(struct engine *engine)
{
    return engine_leads(engine) ? scheduler_lag_ms(&engine->writer, engine_now_ms(engine)) : 0;
}

bool engine_is_syncing(const struct engine *engine)
{
    return engine->writer.log.writing;
}

uint64_t engine_syncs(const struct engine *engine)
{
    return engine->writer.log.syncs;
}

bool engine_is_log_write(const struct engine *engine, const struct file_job *job)
{
    return job == &engine->writer.log.job;
}
