#include "engine/command/routing.h"

#include "engine/command/request_keys.h"
#include "engine/core/shard.h"

static hotshelf_status check_catalog(struct call *call)
{
    const struct command *command = call->request->command;
    struct shard_state copy;
    const struct shard_state *shard = view_fetch(call->view, call->root->shard, sizeof copy, &copy);
    if (shard->catalog_version == 0)
        return REFUSE(call, HOTSHELF_CLUSTERDOWN, "this shard has yet to copy the catalog");
    if (command->flags & COMMAND_WRITE && shard->number != shard->catalog_number &&
        !command->is_emergency)
        return REFUSE(call, HOTSHELF_CROSSSLOT, "here, %s must go to the catalog's shard",
                      command->name);
    return HOTSHELF_OK;
}

static hotshelf_status refuse_slot(struct call *call, int32_t slot)
{
    return REFUSE(call, HOTSHELF_MOVED, "%d", slot);
}

/* A command that Redis lacks may span slots, as long as they are all here. */
static hotshelf_status check_each_key(struct call *call, bool writes)
{
    const struct request *request = call->request;
    size_t count = request->command->flags & COMMAND_REDIS ? 0 : request_key_count(request);
    int32_t in_transit = -1;
    size_t here = 0;
    for (; here < count; here++) {
        uint16_t slot = hash_slot_of(request_key(request, here));
        enum slot_access access = shard_access(call->view, call->root, slot, writes);
        if (access == SLOT_ELSEWHERE)
            break;
        in_transit = access == SLOT_IN_TRANSIT ? slot : in_transit;
    }
    if (count == 0 || here < count)
        return REFUSE(call, HOTSHELF_CROSSSLOT, "Keys in request don't hash to the same slot");
    return in_transit < 0 ? HOTSHELF_OK : refuse_slot(call, in_transit);
}

hotshelf_status routing_check(struct call *call)
{
    const struct request *request = call->request;
    if (request->command->route == ROUTE_CATALOG)
        return check_catalog(call);
    /* One that has begun big work is only here for the outcome. */
    if (request->command->route != ROUTE_KEYED || (request->wait && request->wait->future))
        return HOTSHELF_OK;
    bool writes = request->command->flags & COMMAND_WRITE;
    int32_t slot = request_slot(request);
    if (slot == REQUEST_CROSSES_SLOTS)
        return check_each_key(call, writes);
    return slot == REQUEST_KEYLESS ||
                   shard_access(call->view, call->root, (uint16_t)slot, writes) == SLOT_SERVED
               ? HOTSHELF_OK
               : refuse_slot(call, slot);
}
