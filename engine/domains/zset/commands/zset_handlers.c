#include "engine/domains/zset/commands/zset_handlers.h"

#include "engine/domains/zset/tasks/key_delete.h"
#include "engine/domains/zset/tasks/set_store.h"
#include "engine/tasks/future.h"

const struct param zset_rest[1] = {{ZSET_ANY("argument")}};

static hotshelf_status prepare_write(struct call *call, struct bytes key, enum key_write kind,
                                     shm_ref *record)
{
    *record = 0;
    if (set_store_uses(call->writer, key))
        return future_await(call);
    shm_ref found = index_find(call->view, &call->root->zsets, key);
    if (!found)
        return HOTSHELF_OK;
    if (((const struct zset_key *)view_peek(call->view, found))->expires_ms <= call->now_ms)
        return key_delete(call, key);
    *record = found;
    return kind == WRITE_MEMBERS && key_with_tombstone(&call->writer->state.heap, found)
               ? future_await(call)
               : HOTSHELF_OK;
}

hotshelf_status key_prepare_write(struct call *call, struct bytes key, enum key_write kind)
{
    return prepare_write(call, key, kind, &(shm_ref){0});
}

hotshelf_status key_open_for_write(struct call *call, struct zset *zset)
{
    shm_ref record;
    hotshelf_status status =
        prepare_write(call, call->request->args[KEY].text, WRITE_MEMBERS, &record);
    zset_open_at(zset, call->view, record, call->now_ms);
    return status;
}

hotshelf_status keys_check(struct call *call, size_t count)
{
    static const struct param key = {ZSET_NAME("key")};
    if (count > LIST_ITEMS_MAX)
        return REFUSE(call, HOTSHELF_TOO_LARGE, "a command may have %d keys", LIST_ITEMS_MAX);
    hotshelf_status status = HOTSHELF_OK;
    for (size_t i = 0; i < count && !status; i++)
        status = request_bind_item(call->request, &key, i, &(union arg){0}, call->refusal);
    return status;
}

void key_probe_request(struct probe *probe, struct view *view, const struct root *root)
{
    key_probe(probe, view, root, probe->request->args[KEY].text, (struct bytes){0});
}
