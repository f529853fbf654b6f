#include "engine/domains/zset/tasks/range_delete.h"

#include "engine/core/writer.h"
#include "engine/domains/zset/model/zset_facts.h"
#include "engine/domains/zset/tasks/key_delete.h"
#include "engine/tasks/future.h"

#define CUT_AT_ONCE 1024 /* members; the task takes the rest */

static hotshelf_status narrow(struct call *call, shm_ref record)
{
    const struct heap *heap = &call->writer->state.heap;
    const struct large_set *large = key_with_hole(heap, record);
    call->writer->effort += CUT_MEMBERS;
    return writer_emit(
        call, HEAP_DELETE, &zset_cut,
        &(struct zset_cut){key_name(heap, record), large->hole_first, large->hole_count});
}

hotshelf_status range_delete(struct call *call, struct bytes key, const struct zset *zset,
                             uint32_t first, uint32_t count)
{
    if (count == 0)
        return HOTSHELF_OK;
    if (count == zset->count)
        return key_delete(call, key);
    hotshelf_status status =
        writer_emit(call, HEAP_DELETE, &zset_cut, &(struct zset_cut){key, first, count});
    if (status)
        return status;
    /* The members are gone now, whether or not there is room to go on. An EXEC may leave no hole.
     */
    shm_ref record = index_find(call->view, &call->root->zsets, key);
    for (size_t taken = CUT_MEMBERS; !status && key_with_hole(&call->writer->state.heap, record) &&
                                     (taken < CUT_AT_ONCE || !call->request->wait);
         taken += CUT_MEMBERS)
        status = narrow(call, record);
    return HOTSHELF_OK;
}

static struct deadline first_hole(struct writer *writer)
{
    return deadline_index_at(&writer->state.heap.latest, &key_lists_of(&writer->state)->holes, 0);
}

static int64_t next_due_ms(struct writer *writer)
{
    return first_hole(writer).time;
}

static hotshelf_status run_due(struct call *call, struct budget *budget)
{
    shm_ref record = first_hole(call->writer).record;
    budget->spent += CUT_MEMBERS * TASK_FACT_WORK / 2;
    hotshelf_status status = narrow(call, record);
    if (!key_with_hole(&call->writer->state.heap, record))
        future_complete(call->writer, NULL);
    return status;
}

const struct task holes_task = {
    .priority = TASK_NORMAL,
    .due_ms = next_due_ms,
    .step = run_due,
};
