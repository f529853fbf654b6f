#include "engine/domains/zset/tasks/key_delete.h"

#include "engine/core/writer.h"
#include "engine/domains/zset/model/zset_facts.h"
#include "engine/tasks/future.h"

hotshelf_status key_delete(struct call *call, struct bytes key)
{
    shm_ref record = index_find(call->view, &call->root->zsets, key);
    if (key_with_tombstone(&call->writer->state.heap, record))
        future_complete(call->writer, NULL);
    return writer_emit(call, HEAP_DELETE, &key_deleted, &(struct key_named){key});
}
