#include "engine/tasks/scheduler.h"

#include "engine/core/writer.h"

#define LATE_MS 100
#define URGENT_SHARES 6

_Static_assert(DEADLINE_NEVER == UNSET, "an unset time is no deadline");

void scheduler_init(struct scheduler *scheduler, struct writer *writer)
{
    *scheduler = (struct scheduler){0};
    futures_init(&scheduler->futures);
    writer->scheduler = scheduler;
    writer->futures = &scheduler->futures;
    for (size_t i = 0; i < DOMAINS; i++)
        for (size_t j = 0; j < state_domains[i]->task_count; j++)
            scheduler_add(scheduler, state_domains[i]->tasks[j]);
}

void scheduler_add(struct scheduler *scheduler, const struct task *task)
{
    INVARIANT(scheduler->task_count < SCHEDULER_TASKS_MAX);
    scheduler->tasks[scheduler->task_count++] = task;
}

/* UNSET also for one that emits no facts, or may not run now. */
static int64_t due_to_emit_ms(struct writer *writer, const struct task *task)
{
    bool is_barred = task->completes_futures && writer->state.heap.savepoints > 0;
    return task->priority == TASK_HOUSEKEEPING || is_barred ? UNSET : task->due_ms(writer);
}

int64_t scheduler_next_ms(struct writer *writer)
{
    int64_t first_ms = UNSET;
    for (size_t i = 0; i < writer->scheduler->task_count; i++) {
        int64_t next_ms = due_to_emit_ms(writer, writer->scheduler->tasks[i]);
        first_ms = MIN(first_ms, next_ms);
    }
    return first_ms;
}

int64_t scheduler_lag_ms(struct writer *writer, int64_t now_ms)
{
    int64_t first_ms = now_ms;
    for (size_t i = 0; i < writer->scheduler->task_count; i++) {
        int64_t next_ms = due_to_emit_ms(writer, writer->scheduler->tasks[i]);
        first_ms = next_ms > 0 ? MIN(first_ms, next_ms) : first_ms;
    }
    return now_ms - first_ms;
}

static hotshelf_status run_share(struct call *call, const struct task *task, size_t share)
{
    struct writer *writer = call->writer;
    bool is_behind = task->priority == TASK_URGENT && task->due_ms(writer) < call->now_ms - LATE_MS;
    struct budget budget = {.limit = is_behind ? URGENT_SHARES * share : share};
    hotshelf_status status = HOTSHELF_OK;
    while (!status && budget_left(&budget) > 0 && due_to_emit_ms(writer, task) <= call->now_ms &&
           (budget.spent == 0 || heap_admits(&writer->state.heap))) {
        /* A task would fail its future for this, though the next batch will have room. */
        status = writer_check_log_room(call);
        if (!status)
            status = task->step(call, &budget);
    }
    return status;
}

hotshelf_status scheduler_run(struct call *call)
{
    const struct scheduler *scheduler = call->writer->scheduler;
    const struct task *due[SCHEDULER_TASKS_MAX];
    size_t count = 0;
    for (size_t i = 0; i < scheduler->task_count; i++)
        if (due_to_emit_ms(call->writer, scheduler->tasks[i]) <= call->now_ms)
            due[count++] = scheduler->tasks[i];
    /* One that finds no memory must not keep back another, which may be about to free some. */
    hotshelf_status first_refusal = HOTSHELF_OK;
    for (size_t i = 0; i < count; i++) {
        hotshelf_status status = run_share(call, due[i], TASK_SLICE_WORK / count);
        first_refusal = first_refusal ? first_refusal : status;
    }
    return first_refusal;
}

static bool is_due_housekeeping(struct writer *writer, const struct task *task)
{
    return task->priority == TASK_HOUSEKEEPING && task->due_ms(writer) != UNSET;
}

bool scheduler_has_housekeeping(struct writer *writer)
{
    for (size_t i = 0; i < writer->scheduler->task_count; i++)
        if (is_due_housekeeping(writer, writer->scheduler->tasks[i]))
            return true;
    return false;
}

void scheduler_run_housekeeping(struct call *call)
{
    const struct scheduler *scheduler = call->writer->scheduler;
    for (size_t i = 0; i < scheduler->task_count; i++) {
        struct budget budget = {.limit = TASK_SLICE_WORK};
        while (budget_left(&budget) > 0 && is_due_housekeeping(call->writer, scheduler->tasks[i]))
            scheduler->tasks[i]->step(call, &budget);
    }
}
