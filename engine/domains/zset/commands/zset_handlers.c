#include "engine/domains/zset/commands/zset_handlers.h"

#include "engine/domains/zset/tasks/key_delete.h"
#include "engine/domains/zset/tasks/union.h"
#include "engine/tasks/future.h"

const struct param zset_rest[1] = {{ZSET_ANY("argument")}};

static hotshelf_status claim(struct call *call, struct bytes key, bool to_replace, shm_ref *record)
{
    *record = 0;
    if (union_uses(call->writer, key))
        return future_await(call);
    shm_ref found = index_find(call->view, &call->root->zsets, key);
    if (!found)
        return HOTSHELF_OK;
    if (((const struct zset_key *)view_peek(call->view, found))->expires_ms <= call->now_ms)
        return key_delete(call, key);
    *record = found;
    return !to_replace && key_with_hole(&call->writer->state.heap, found) ? future_await(call)
                                                                          : HOTSHELF_OK;
}

hotshelf_status key_claim(struct call *call, struct bytes key, bool to_replace)
{
    return claim(call, key, to_replace, &(shm_ref){0});
}

hotshelf_status key_claim_and_open(struct call *call, struct zset *zset)
{
    shm_ref record;
    hotshelf_status status = claim(call, call->request->args[KEY].text, false, &record);
    zset_open_at(zset, call->view, record, call->now_ms);
    return status;
}

void key_prefetch(struct probe *probe, struct view *view, const struct root *root)
{
    key_probe(probe, view, root, probe->request->args[KEY].text, (struct bytes){0}, NULL);
}
