/*
 * A pass over a hash index after each midnight UTC, for records that are forgotten after many days.
 * Unlike a deadline index, it takes no memory for each record. So it works with memory full, and
 * finds records that were stored with no deadline.
 *
 * Its position is in private memory, so it does not run inside an EXEC, which may be rolled back.
 * What a restart makes it miss is found the next day: keeping a record for longer must do no harm.
 */
#pragma once

#include "engine/core/writer.h"
#include "engine/tasks/task.h"
#include "engine/values/midnight.h"

#define DAILY_PASS_RECORD_WORK 8

/* It starts as zeros. */
struct daily_pass {
    int64_t next_ms;
    int64_t stored_ms; /* the stored time when that was set */
    uint32_t cursor;
    bool is_running;
};

static inline void daily_pass_plan(struct daily_pass *pass, const struct root *root, int64_t now_ms)
{
    pass->next_ms = midnight_after(now_ms, 0);
    pass->stored_ms = root->time_ms;
}

/* For a task's `due_ms`. `records` is how many there are to pass over. */
static inline int64_t daily_pass_due_ms(struct daily_pass *pass, const struct state *state,
                                        uint32_t records)
{
    int64_t time_ms = state->root->time_ms;
    bool has_gone_back = time_ms != pass->stored_ms && time_ms < pass->next_ms - DAY_MS;
    if (pass->next_ms == 0 || has_gone_back)
        daily_pass_plan(pass, state->root, time_ms);
    if (state->heap.savepoints > 0 || (records == 0 && !pass->is_running))
        return UNSET;
    return pass->is_running || pass->next_ms <= time_ms ? 0 : pass->next_ms;
}

/* Whether there is something to forget in a record. It charges `budget` for any long look. */
typedef bool daily_pass_test(struct call *call, shm_ref record, struct budget *budget);

struct daily_search {
    struct call *call;
    struct budget *budget;
    daily_pass_test *test;
    shm_ref found;
};

static inline void daily_pass_visit(shm_ref record, void *context)
{
    struct daily_search *search = context;
    search->budget->spent += DAILY_PASS_RECORD_WORK;
    if (!search->found && search->test(search->call, record, search->budget))
        search->found = record;
}

/*
 * For a task's `step`: returns a record of the next bucket that passes `test`, for the caller to
 * emit a fact about. Only when the bucket has none does this return zero, and move on or end.
 */
static inline shm_ref daily_pass_step(struct daily_pass *pass, struct call *call,
                                      const struct index *index, daily_pass_test *test,
                                      struct budget *budget)
{
    if (!pass->is_running)
        daily_pass_plan(pass, call->root, call->now_ms);
    struct daily_search search = {call, budget, test};
    uint32_t next = index_scan(call->view, index, pass->cursor, daily_pass_visit, &search);
    pass->is_running = search.found || next != 0;
    budget->spent += search.found ? TASK_FACT_WORK : DAILY_PASS_RECORD_WORK;
    if (search.found)
        return search.found;
    pass->cursor = next;
    call->writer->effort++; /* this is progress, so tasks must not rest for want of memory */
    struct heap *heap = &call->writer->state.heap;
    if (!pass->is_running && !heap_touched(heap))
        heap_touch(heap); /* a CLOCK.SET that waits is woken by a batch */
    return 0;
}
