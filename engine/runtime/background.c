/* The engine's own tasks, and when tasks of any kind may run. */
#include "engine/runtime/engine_private.h"
#include "engine/runtime/event_store.h"
#include "engine/runtime/id_skip.h"
#include "engine/runtime/memory_tasks.h"
#include "engine/runtime/replica.h"
#include "engine/runtime/stock_guard.h"

/* Tasks keep out of a batch this large, or the writes in it would wait long for their sync. */
#define TASKS_BATCH_FULL (64 * KIB)

#define TASKS_REST_MS 500 /* after they have found no memory */

static struct engine *engine_of(struct writer *writer)
{
    return OWNER_OF(writer, struct engine, writer);
}

/* What keeps tasks from adding to the open batch ends with a sync, which brings a turn anyway. */
static bool admits_tasks(const struct engine *engine)
{
    size_t full = engine->ack == HOTSHELF_ACK_MEMORY ? 2 * BACKGROUND_BYTES : TASKS_BATCH_FULL;
    return engine->phase == ENGINE_RUNNING && engine->writer.log.open_size < full &&
           engine_admits(engine);
}

static int64_t checkpoint_due_ms(struct writer *writer)
{
    return checkpointer_has_slice(&engine_of(writer)->checkpointer) ? 0 : UNSET;
}

static hotshelf_status checkpoint_step(struct call *call, struct budget *budget)
{
    checkpointer_step(&engine_of(call->writer)->checkpointer, budget);
    return HOTSHELF_OK;
}

static int64_t apply_due_ms(struct writer *writer)
{
    const struct engine *engine = engine_of(writer);
    bool follows = !engine_leads(engine) && !engine_is_abandoned(engine);
    bool awaits_spill = engine->events.is_behind && !engine->applier.facts.data;
    return follows && !awaits_spill && applier_has_slice(&engine->applier, writer) ? 0 : UNSET;
}

static hotshelf_status apply_step(struct call *call, struct budget *budget)
{
    struct engine *engine = engine_of(call->writer);
    if (applier_step(&engine->applier, call->writer, budget)) {
        engine_seal(engine);
        engine_publish_sealed(engine);
        event_store_measure(engine);
    }
    return HOTSHELF_OK;
}

static int64_t free_due_ms(struct writer *writer)
{
    return lazy_free_pending(&writer->state.heap) && admits_tasks(engine_of(writer)) ? 0 : UNSET;
}

static hotshelf_status free_step(struct call *call, struct budget *budget)
{
    free_task_step(&call->writer->state.heap, budget);
    return HOTSHELF_OK;
}

static int64_t defrag_due_ms(struct writer *writer)
{
    return admits_tasks(engine_of(writer)) && defrag_task_is_due(writer) ? 0 : UNSET;
}

static hotshelf_status defrag_step(struct call *call, struct budget *budget)
{
    defrag_task_step(call->writer, budget, false);
    return HOTSHELF_OK;
}

/* A follower edits the heap only between two batches. */
static int64_t purge_task_due_ms(struct writer *writer)
{
    const struct engine *engine = engine_of(writer);
    if (!purge_has_slice(engine))
        return UNSET;
    bool is_between_batches = !engine->applier.facts.data && !engine->applier.error &&
                              !engine_is_in_doubt(engine) && heap_admits(&writer->state.heap);
    return (engine_leads(engine) ? admits_tasks(engine) : is_between_batches) ? 0 : UNSET;
}

static hotshelf_status purge_task_step(struct call *call, struct budget *budget)
{
    struct engine *engine = engine_of(call->writer);
    purge_step(engine, budget);
    if (!engine_leads(engine)) {
        engine_seal(engine);
        engine_publish_sealed(engine);
    }
    return HOTSHELF_OK;
}

/* Unlike other housekeeping it emits facts, as the tasks that usually do so wait for it. */
static int64_t stock_guard_due_ms(struct writer *writer)
{
    const struct engine *engine = engine_of(writer);
    if (!engine->stock_guard.is_owed)
        return UNSET;
    size_t full = MIN(writer->log.space.batch_full, engine->events.batch_limit);
    bool has_room =
        heap_admits(&writer->state.heap) && writer->log.open_size < MIN(full, BACKGROUND_BYTES);
    bool may_write = engine->phase == ENGINE_RUNNING && engine->takes_writes &&
                     engine_holds_lease(engine) && !engine_is_in_doubt(engine);
    return has_room && may_write && engine->writer.steady_ms >= engine->tasks_rest_until_ms ? 0
                                                                                            : UNSET;
}

void engine_add_tasks(struct engine *engine)
{
    static const struct task tasks[] = {
        {.priority = TASK_HOUSEKEEPING, .due_ms = checkpoint_due_ms, .step = checkpoint_step},
        {.priority = TASK_HOUSEKEEPING, .due_ms = purge_task_due_ms, .step = purge_task_step},
        {.priority = TASK_HOUSEKEEPING, .due_ms = apply_due_ms, .step = apply_step},
        {.priority = TASK_HOUSEKEEPING, .due_ms = free_due_ms, .step = free_step},
        {.priority = TASK_HOUSEKEEPING, .due_ms = defrag_due_ms, .step = defrag_step},
        {.priority = TASK_HOUSEKEEPING, .due_ms = stock_guard_due_ms, .step = stock_guard_step},
    };
    for (size_t i = 0; i < COUNT_OF(tasks); i++)
        scheduler_add(&engine->scheduler, &tasks[i]);
}

/* When the domains' tasks are next to run, on the monotonic clock; or UNSET. */
static int64_t domains_due_ms(struct engine *engine)
{
    if (!admits_tasks(engine))
        return UNSET;
    int64_t due_ms = scheduler_next_ms(&engine->writer);
    int64_t now_ms = engine_now_ms(engine);
    if (due_ms == UNSET || (due_ms > now_ms && engine->writer.state.root->manual_clock))
        return UNSET;
    return MAX(engine->writer.steady_ms + MIN(due_ms - now_ms, DAY_MS),
               engine->tasks_rest_until_ms);
}

bool engine_tasks_due(struct engine *engine)
{
    return scheduler_has_housekeeping(&engine->writer) ||
           domains_due_ms(engine) <= engine->writer.steady_ms;
}

void engine_run_tasks(struct engine *engine)
{
    struct refusal refusal;
    struct call call = engine_call(engine, &refusal);
    scheduler_run_housekeeping(&call); /* first, or the others could fill every batch and bar it */
    struct writer *writer = &engine->writer;
    uint64_t effort = writer->effort;
    if (domains_due_ms(engine) > engine->writer.steady_ms ||
        !(id_skip_before_write(engine, &refusal) || scheduler_run(&call)))
        return;
    /* One task that finds no memory must not slow down others, which may be freeing some. */
    if (writer->effort != effort)
        return;
    engine->tasks_rest_until_ms =
        engine->writer.steady_ms +
        (heap_awaits_publication(&writer->state.heap) ? 1 : TASKS_REST_MS);
}

int64_t engine_deadline_ms(struct engine *engine)
{
    if (scheduler_has_housekeeping(&engine->writer))
        return engine->writer.steady_ms;
    if (engine_is_abandoned(engine))
        return log_retry_ms(&engine->writer.log);
    int64_t tasks_ms = domains_due_ms(engine);
    int64_t commit_ms = engine_commit_due_ms(engine);
    int64_t events_ms = event_store_due_ms(engine);
    int64_t purge_ms = purge_due_ms(engine);
    return MIN(MIN(tasks_ms, commit_ms), MIN(events_ms, purge_ms));
}

uint64_t engine_request_checkpoint(struct engine *engine)
{
    return checkpointer_request(&engine->checkpointer);
}
