#include "engine/domains/coupon/tasks/block_expiry.h"

#include "engine/core/shard.h"
#include "engine/core/writer.h"
#include "engine/domains/coupon/model/blocks.h"

static struct deadline first_to_end(struct state *state)
{
    const struct packed_lists *blocks = &coupon_lists_of(state)->blocks;
    return shard_first_deadline(state, &blocks->deadlines, blocks->index.name_offset, 0,
                                SHARD_FEW_DEADLINES);
}

static int64_t next_due_ms(struct writer *writer)
{
    struct state *state = &writer->state;
    return coupon_lists_of(state)->blocks.deadlines.tree.count > 0 ? first_to_end(state).time
                                                                   : UNSET;
}

static hotshelf_status step(struct call *call, struct budget *budget)
{
    struct state *state = &call->writer->state;
    budget->spent += TASK_FACT_WORK;
    struct user_blocked fact = {packed_list_name(&state->heap, first_to_end(state).record)};
    return writer_emit(call, HEAP_DELETE, &user_unblocked, &fact);
}

const struct task block_expiry_task = {
    .priority = TASK_NORMAL,
    .due_ms = next_due_ms,
    .step = step,
};
