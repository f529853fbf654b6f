#include "engine/domains/zset/tasks/key_expiry.h"

#include "engine/core/shard.h"
#include "engine/core/writer.h"
#include "engine/domains/zset/model/zset_facts.h"
#include "engine/domains/zset/tasks/key_delete.h"
#include "engine/domains/zset/tasks/set_store.h"

static struct deadline first_expiry(struct writer *writer)
{
    return shard_first_deadline(&writer->state, &key_lists_of(&writer->state)->expiries,
                                sizeof(struct zset_key), 0, SHARD_FEW_DEADLINES);
}

/* While a store uses the first key to expire, the later ones wait too. */
static int64_t next_due_ms(struct writer *writer)
{
    struct deadline deadline = first_expiry(writer);
    return deadline.record && set_store_uses(writer, key_name(&writer->state.heap, deadline.record))
               ? UNSET
               : deadline.time;
}

static hotshelf_status step(struct call *call, struct budget *budget)
{
    budget->spent += TASK_FACT_WORK;
    return key_delete(call, key_name(&call->writer->state.heap, first_expiry(call->writer).record));
}

const struct task key_expiry_task = {
    .priority = TASK_NORMAL,
    .due_ms = next_due_ms,
    .step = step,
};
