/*
 * Frees what has been dropped, defragments, and has writes wait for that: see lazy_free.h and
 * defrag.h. A leader does each step as a task of its own. A follower does it between two batches.
 */
#pragma once

#include "engine/core/writer.h"
#include "engine/tasks/future.h"
#include "shm/containers/lazy_free.h"

#define FREE_OBJECT_WORK 4

static inline void free_task_step(struct heap *heap, struct budget *budget)
{
    lazy_free_slice(heap, budget->limit / FREE_OBJECT_WORK);
    budget->spent += budget->limit;
}

static inline void defrag_task_step(struct writer *writer, struct budget *budget, bool follows)
{
    if (state_defrag(&writer->state, budget_left(budget), follows))
        future_complete(writer, NULL);
    budget->spent += budget->limit;
}

static inline bool defrag_task_is_due(const struct writer *writer)
{
    return defrag_has_slice(&writer->state.defrag, &writer->state.heap);
}

#define DEFRAG_TASK_RERUNS_MAX 2

/*
 * Whether a write that has been refused with OOM, and undone, should wait for a pass to end and run
 * again. What it has freed itself must not count, or it could wait for ever. So this asks afresh.
 */
static inline bool defrag_task_may_help(struct writer *writer)
{
    struct state *state = &writer->state;
    if (!writer->memory_was_coming || !defrag_could_help(&state->defrag, &state->heap))
        return false;
    defrag_want(&state->defrag);
    return true;
}

/* The same for one whose work a task did. Its leavings are still being freed, so it is counted. */
static inline bool defrag_task_may_help_future(struct writer *writer, struct wait *wait)
{
    if (!writer->memory_was_coming || wait->subject++ >= DEFRAG_TASK_RERUNS_MAX)
        return false;
    defrag_want(&writer->state.defrag);
    return true;
}
