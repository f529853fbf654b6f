#include "engine/domains/zset/tasks/range_delete.h"

#include "engine/core/writer.h"
#include "engine/domains/zset/model/zset_facts.h"
#include "engine/domains/zset/tasks/key_delete.h"
#include "engine/tasks/future.h"

#define RANGE_DELETE_AT_ONCE 1024 /* members; the task takes the rest */

static hotshelf_status shrink_tombstone(struct call *call, shm_ref record)
{
    const struct heap *heap = &call->writer->state.heap;
    const struct large_set *large = key_with_tombstone(heap, record);
    call->writer->effort += RANGE_DELETE_STEP;
    return writer_emit(call, HEAP_DELETE, &zset_range_deleted,
                       &(struct zset_range_deleted){key_name(heap, record), large->tombstone.first,
                                                    large->tombstone.count});
}

hotshelf_status range_delete(struct call *call, struct bytes key, const struct zset *zset,
                             uint32_t first, uint32_t count)
{
    if (count == 0)
        return HOTSHELF_OK;
    if (count == zset->count)
        return key_delete(call, key);
    hotshelf_status status = writer_emit(call, HEAP_DELETE, &zset_range_deleted,
                                         &(struct zset_range_deleted){key, first, count});
    if (status)
        return status;
    /*
     * The members are deleted now, even if there is no room to go on freeing them. An EXEC frees
     * them all, since its later writes cannot wait for a tombstone.
     */
    shm_ref record = index_find(call->view, &call->root->zsets, key);
    for (size_t taken = RANGE_DELETE_STEP;
         !status && key_with_tombstone(&call->writer->state.heap, record) &&
         (taken < RANGE_DELETE_AT_ONCE || !call->request->wait);
         taken += RANGE_DELETE_STEP)
        status = shrink_tombstone(call, record);
    return HOTSHELF_OK;
}

static struct deadline first_tombstone(struct writer *writer)
{
    return deadline_index_at(&writer->state.heap.latest, &key_lists_of(&writer->state)->tombstones,
                             0);
}

static int64_t next_due_ms(struct writer *writer)
{
    return first_tombstone(writer).time;
}

static hotshelf_status step(struct call *call, struct budget *budget)
{
    shm_ref record = first_tombstone(call->writer).record;
    budget->spent += RANGE_DELETE_STEP * TASK_FACT_WORK / 2;
    hotshelf_status status = shrink_tombstone(call, record);
    if (!key_with_tombstone(&call->writer->state.heap, record))
        future_complete(call->writer, NULL);
    return status;
}

const struct task range_delete_task = {
    .priority = TASK_NORMAL,
    .due_ms = next_due_ms,
    .step = step,
};
