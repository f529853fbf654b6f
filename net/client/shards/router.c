#include "net/client/shards/router.h"

#include "net/client/calls.h"
#include "net/client/typed.h"
#include "net/io/time.h"

#include <errno.h>
#include <poll.h>
#include <stdlib.h>

#define MAP_WAIT_MS 500
#define MAP_FRESH_MS 100
#define RETRY_PAUSE_MS 20

/* A member's list is replaced only if it differs, as that ends its link. */
static void update_member(hotshelf *member, const struct mapped_shard *shard, bool is_remote)
{
    struct nodes *nodes = member->nodes;
    bool is_same = nodes->listed == MIN(shard_node_count(shard), NODES_MAX);
    for (size_t i = 0; i < nodes->listed && is_same; i++)
        is_same = address_equal(shard_node(shard, i), &nodes->each[nodes->leader]) ||
                  nodes_have_other(nodes, shard_node(shard, i));
    bool is_at_leader =
        !shard->leader.port || address_equal(&shard->leader, &nodes->each[nodes->leader]);
    nodes->has_moved |= !is_at_leader;
    /* A remote follower points at no other, so the search has to begin at the right one. */
    if (is_same && (is_at_leader || !is_remote))
        return;
    struct buffer list = {0};
    shard_list_nodes(shard, &list);
    if (list.failed) {
        buffer_free(&list);
        return;
    }
    struct address linked = nodes->each[nodes->leader];
    free(member->address);
    member->attachment.dir = member->address = list.data;
    nodes_parse(nodes, member->address, &member->failure);
    nodes->has_moved |= !address_equal(&linked, &nodes->each[nodes->leader]);
}

static int ask_for_map(struct router *router, const struct address *node)
{
    hotshelf *asker;
    const hotshelf_value *reply = NULL;
    int result = handle_create_like(&asker, router->handle, node->host, node->port);
    if (result == 0) {
        asker->link.timeout_ms = MAP_WAIT_MS;
        asker->options.max_staleness_ms = 0;
        result = hotshelf_call(asker, "CLUSTER", (hotshelf_value[]){typed_word("MAP")}, 1, &reply);
    }
    if (result)
        fail(&router->handle->failure, 0, "%s", hotshelf_message(asker));
    else if ((result = slot_map_update(&router->map, reply)))
        fail_errno(&router->handle->failure, result, "cannot read the map of shards from %s",
                   address_text(node).text);
    hotshelf_close(asker);
    return result;
}

/* The nodes of the map, and those that the handle was given. */
static void list_sources(const struct router *router, struct buffer *sources)
{
    const hotshelf *handle = router->handle;
    struct address own = {0};
    if (router_has_own_node(router) && address_set(&own, bytes_of(handle->address), handle->port))
        buffer_append(sources, &own, sizeof own);
    for (size_t i = 0; handle->nodes && i < handle->nodes->listed; i++)
        if (slot_map_find_node(&router->map, &handle->nodes->each[i]) == NO_SHARD)
            buffer_append(sources, &handle->nodes->each[i], sizeof own);
    for (size_t i = 0; i < router->map.count; i++)
        buffer_append(sources, router->map.shards[i].nodes.data, router->map.shards[i].nodes.size);
}

/* A shard with no slots may be about to stop, or have no catalog yet. */
static void move_home(struct router *router)
{
    for (size_t tries = 0; tries < router->map.count; tries++) {
        router->home = (router->home + 1) % router->map.count;
        if (router->map.shards[router->home].slot_count > 0)
            return;
    }
}

int router_refresh(struct router *router)
{
    struct buffer sources = {0};
    list_sources(router, &sources);
    size_t count = sources.size / sizeof(struct address);
    int result = count ? -EAGAIN : fail_errno(&router->handle->failure, -ENOMEM, "cannot route");
    for (size_t i = 0; i < count && router_may_pass(result); i++)
        result = ask_for_map(router,
                             (const struct address *)sources.data + router->next_source++ % count);
    buffer_free(&sources);
    router->refreshed_ms = time_steady_ms();
    for (size_t i = 0; i < router->map.count; i++)
        if (router->members[i])
            update_member(router->members[i], &router->map.shards[i], router->map.is_remote);
    if (router->map.shards[router->home].slot_count == 0)
        move_home(router);
    return result;
}

int router_open(struct router *router, hotshelf *handle)
{
    router->handle = handle;
    int64_t end_ms = time_steady_ms() + handle->link.timeout_ms;
    int result;
    while (router_may_pass(result = router_refresh(router)) && time_steady_ms() < end_ms) {
        if (router_has_own_node(router))
            return 0;
        poll(NULL, 0, MAP_FRESH_MS);
    }
    /* So that clients do not all read the catalog from one shard. */
    for (int64_t steps = time_steady_ns() / 1000 % SHARDS_MAX; steps > 0; steps--)
        move_home(router);
    return result;
}

void router_close(struct router *router)
{
    for (size_t i = 0; i < MEMBERS; i++)
        hotshelf_close(router->members[i]);
    slot_map_free(&router->map);
}

static int make_member(struct router *router, size_t member)
{
    hotshelf *handle = router->handle;
    struct buffer list = {0};
    if (member != OWN_NODE && shard_node_count(&router->map.shards[member]) == 0)
        return fail(&handle->failure, -EHOSTUNREACH, "shard %s has no node that is running",
                    router->map.shards[member].name);
    if (member != OWN_NODE)
        shard_list_nodes(&router->map.shards[member], &list);
    hotshelf *made = NULL;
    int error = list.failed ? -ENOMEM
                : member == OWN_NODE
                    ? handle_create_like(&made, handle, handle->address, handle->port)
                    : handle_create_like(&made, handle, list.data, 0);
    buffer_free(&list);
    if (error) {
        fail(&handle->failure, error, "%s", hotshelf_message(made));
        hotshelf_close(made);
        return error;
    }
    if (made->nodes)
        made->nodes->is_impatient = true; /* the map may know better by the next try */
    router->members[member] = made;
    return 0;
}

static void pass_on_message(struct router *router, size_t member, int result)
{
    const char *message = hotshelf_message(router->members[member]);
    if (result < 0 && member != OWN_NODE)
        fail(&router->handle->failure, result, "shard %s: %s", router->map.shards[member].name,
             message);
    else
        fail(&router->handle->failure, result, "%s", message);
}

int router_refuse_unmapped(struct router *router)
{
    return handle_refuse(router->handle, HOTSHELF_CLUSTERDOWN,
                         router->map.count > 0 ? "the map has no shard for it"
                                               : "no node has given a map of the shards");
}

int router_send(struct router *router, size_t member, const char *name, const hotshelf_value *args,
                size_t count)
{
    if (member != OWN_NODE && member >= router->map.count)
        return router_refuse_unmapped(router);
    int result = router->members[member] ? 0 : make_member(router, member);
    if (result == 0 && (result = hotshelf_send(router->members[member], name, args, count)))
        pass_on_message(router, member, result);
    if (result < 0 && member == router->home)
        move_home(router);
    return result;
}

void router_flush(struct router *router)
{
    for (size_t i = 0; i < MEMBERS; i++)
        if (router->members[i])
            hotshelf_flush(router->members[i]); /* a failure shows in the replies that are owed */
}

static void follow_moved(struct router *router, size_t member, bool had_moved)
{
    uint16_t slot;
    struct address node;
    if (member == OWN_NODE || !nodes_read_moved(router->handle->failure.text, &slot, &node))
        return;
    size_t owner = slot_map_find_node(&router->map, &node);
    if (owner == NO_SHARD || owner == member)
        return;
    router->map.owners[slot] = (uint8_t)owner;
    router->members[member]->nodes->has_moved = had_moved; /* the slot has, not the leader */
}

int router_receive(struct router *router, size_t member, struct member_reply *reply)
{
    hotshelf *inner = router->members[member];
    bool had_moved = inner->nodes && inner->nodes->has_moved;
    *reply = (struct member_reply){0};
    int result = call_receive_encoded(inner, &reply->encoded);
    if (result >= 0)
        reply->value = (const hotshelf_value *)inner->values.data;
    if (result)
        pass_on_message(router, member, result);
    if (result == HOTSHELF_MOVED)
        follow_moved(router, member, had_moved);
    if (router_may_pass(result) && member == router->home)
        move_home(router);
    return result;
}

int router_call(struct router *router, size_t member, const char *name, const hotshelf_value *args,
                size_t count, const hotshelf_value **reply)
{
    struct member_reply received = {0};
    int result = router_send(router, member, name, args, count);
    if (result == 0)
        result = router_receive(router, member, &received);
    *reply = result == 0 ? received.value : NULL;
    return result;
}

bool router_is_bounce(int status)
{
    return status == HOTSHELF_MOVED || status == HOTSHELF_CLUSTERDOWN ||
           status == HOTSHELF_TRYAGAIN || status == HOTSHELF_READONLY ||
           status == HOTSHELF_LOADING || status == HOTSHELF_MASTERDOWN;
}

bool router_try_again(struct router *router, struct retries *retries)
{
    if (retries->end_ms == 0)
        retries->end_ms = time_steady_ms() + router->handle->link.timeout_ms;
    else if (time_steady_ms() < retries->end_ms)
        poll(NULL, 0, RETRY_PAUSE_MS);
    else
        return false;
    if (time_steady_ms() - router->refreshed_ms >= MAP_FRESH_MS) {
        struct failure cause = router->handle->failure;
        router_refresh(router);
        router->handle->failure = cause;
    }
    return !router->map.is_remote ||
           status_of_error(bytes_of(router->handle->failure.text)) != HOTSHELF_READONLY;
}
