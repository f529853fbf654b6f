#include "engine/domains/coupon/tasks/coupon_end.h"

#include "engine/core/writer.h"
#include "engine/domains/coupon/model/coupon.h"

static int64_t next_due_ms(struct writer *writer)
{
    struct state *state = &writer->state;
    const struct deadline_index *ends = &coupon_lists_of(state)->ends;
    if (ends->tree.count == 0)
        return UNSET;
    struct tree_key first_to_come = {.score = state->root->time_ms + 1};
    struct view *view = &state->heap.latest;
    return deadline_index_at(view, ends, tree_rank(view, &ends->tree, &first_to_come, 0)).time;
}

static hotshelf_status store_time(struct call *call, struct budget *budget)
{
    budget->spent += TASK_FACT_WORK;
    return writer_step(call, HEAP_FREE);
}

const struct task coupon_end_task = {
    .priority = TASK_NORMAL,
    .due_ms = next_due_ms,
    .step = store_time,
};
