#include "engine/tasks/scheduler.h"

#include "engine/core/writer.h"

#define TASKS_MAX 16
#define LATE_MS 100
#define HURRY_SHARES 6

_Static_assert(DEADLINE_NEVER == UNSET, "an unset time is no deadline");

/* A future's outcome could not be taken back if the EXEC around it were. */
static int64_t due_ms(struct writer *writer, const struct task *task)
{
    return task->ends_futures && writer->state.heap.savepoints > 0 ? UNSET
                                                                   : task->next_due_ms(writer);
}

int64_t scheduler_next_ms(struct writer *writer)
{
    int64_t first_ms = UNSET;
    for (size_t i = 0; i < DOMAINS; i++) {
        for (size_t j = 0; j < state_domains[i]->task_count; j++) {
            int64_t next_ms = due_ms(writer, state_domains[i]->tasks[j]);
            first_ms = MIN(first_ms, next_ms);
        }
    }
    return first_ms;
}

int64_t scheduler_lag_ms(struct writer *writer, int64_t now_ms)
{
    int64_t first_ms = now_ms;
    for (size_t i = 0; i < DOMAINS; i++) {
        for (size_t j = 0; j < state_domains[i]->task_count; j++) {
            int64_t next_ms = due_ms(writer, state_domains[i]->tasks[j]);
            first_ms = next_ms > 0 ? MIN(first_ms, next_ms) : first_ms;
        }
    }
    return now_ms - first_ms;
}

static hotshelf_status run_share(struct call *call, const struct task *task, size_t share)
{
    struct writer *writer = call->writer;
    if (task->hurries && due_ms(writer, task) < call->now_ms - LATE_MS)
        share *= HURRY_SHARES;
    hotshelf_status status = HOTSHELF_OK;
    for (size_t work = 0; !status && work < share && due_ms(writer, task) <= call->now_ms &&
                          (work == 0 || heap_admits(&writer->state.heap));)
        status = task->run(call, &work);
    return status;
}

hotshelf_status scheduler_run(struct call *call)
{
    const struct task *due[TASKS_MAX];
    size_t count = 0;
    for (size_t i = 0; i < DOMAINS; i++)
        for (size_t j = 0; j < state_domains[i]->task_count; j++)
            if (due_ms(call->writer, state_domains[i]->tasks[j]) <= call->now_ms)
                due[count++] = state_domains[i]->tasks[j];

    /* One that finds no room must not keep back another, which may be about to make some. */
    hotshelf_status worst = HOTSHELF_OK;
    for (size_t i = 0; i < count; i++) {
        hotshelf_status status = run_share(call, due[i], TASK_SLICE_WORK / count);
        worst = worst ? worst : status;
    }
    return worst;
}
