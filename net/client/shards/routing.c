#include "net/client/shards/routing.h"

#include "net/client/calls.h"
#include "net/client/shards/follow_shards.h"
#include "net/client/shards/routed_pipeline.h"
#include "net/protocol/binary.h"

#include <errno.h>
#include <stdlib.h>

struct routed_handle {
    struct routing routing;
    struct router router;
    struct routed_pipeline pipeline;
    struct followed_topics topics;
    const char *names[SHARDS_MAX];
};

static struct routed_handle *routed_of(struct routing *routing)
{
    return OWNER_OF(routing, struct routed_handle, routing);
}

struct router *routing_router(const hotshelf *handle)
{
    return handle->routing ? &routed_of(handle->routing)->router : NULL;
}

static int queue(struct routing *routing, const struct command *command, const char *name,
                 const hotshelf_value *args, size_t count)
{
    struct routed_handle *routed = routed_of(routing);
    hotshelf *handle = routed->router.handle;
    struct routed_request *request =
        routed_request_new(&routed->router, command, name, args, count);
    if (!request)
        return fail_errno(&handle->failure, -ENOMEM, "cannot queue the request");
    request->is_after_multi = handle->in_transaction;
    request->follows_failed_send = routing->has_spoiled_transaction;
    routing->has_spoiled_transaction = false;
    routed_pipeline_add(&routed->pipeline, request);
    return 0;
}

static int hand_over(hotshelf *handle, const struct routed_request *request)
{
    if (request->status < 0 && !request->answer.failed)
        return fail(&handle->failure, request->status, "%s", request->answer.data);
    size_t start = binary_begin_reply(&handle->in, handle->last_received);
    buffer_append(&handle->in, request->answer.data, request->answer.size);
    binary_end_frame(&handle->in, start);
    if (!handle->in.failed && !request->answer.failed)
        return 0;
    buffer_rewind(&handle->in, start);
    return fail_errno(&handle->failure, -ENOMEM, "cannot keep the reply");
}

static int exchange(struct routing *routing, bool await)
{
    struct routed_handle *routed = routed_of(routing);
    if (!await) {
        router_flush(&routed->router);
        return 0;
    }
    struct routed_request *request = routed_pipeline_take(&routed->pipeline);
    int error = hand_over(routed->router.handle, request);
    routed_request_release(request);
    return error;
}

static int follow(struct routing *routing, const struct event_following *following)
{
    struct routed_handle *routed = routed_of(routing);
    return follow_shards(&routed->topics, &routed->router, following);
}

/* Every shard with slots must have a leader. While replies are owed, only their fate can tell. */
static bool is_live(struct routing *routing)
{
    struct router *router = &routed_of(routing)->router;
    if (call_owes_replies(router->handle) || router->handle->in_transaction)
        return true;
    bool is_reached = router_refresh(router) == 0;
    for (size_t i = 0; i < router->map.count && is_reached; i++)
        is_reached = router->map.shards[i].slot_count == 0 ||
                     router_call(router, i, "PING", NULL, 0, &(const hotshelf_value *){NULL}) == 0;
    return is_reached;
}

static void close_routing(struct routing *routing)
{
    struct routed_handle *routed = routed_of(routing);
    follow_shards_free(&routed->topics);
    routed_pipeline_free(&routed->pipeline);
    router_close(&routed->router);
    free(routed);
}

static int start_routing(hotshelf *handle)
{
    struct routed_handle *routed = calloc(1, sizeof *routed);
    if (!routed)
        return fail_errno(&handle->failure, -ENOMEM, "cannot route");
    routed->routing = (struct routing){queue, exchange, follow, is_live, close_routing};
    routed->pipeline.router = routed->pipeline.transaction.router = &routed->router;
    int result = router_open(&routed->router, handle);
    if (result == 0) {
        handle->routing = &routed->routing;
        return 0;
    }
    close_routing(&routed->routing);
    handle->refused =
        (hotshelf_value){HOTSHELF_ERROR, {.bytes = hotshelf_str(handle->failure.text)}};
    return result;
}

int routing_ask_if_sharded(hotshelf *handle, bool *is_sharded)
{
    const hotshelf_value *info = NULL;
    int result = hotshelf_call(handle, "INFO", (hotshelf_value[]){typed_word("cluster")}, 1, &info);
    struct bytes text = typed_text(info);
    struct bytes mark = BYTES("cluster_enabled:1");
    *is_sharded = text.size > 0 && memmem(text.data, text.size, mark.data, mark.size);
    return MIN(result, 0);
}

int routing_start_if_sharded(hotshelf *handle)
{
    bool is_sharded;
    int error = routing_ask_if_sharded(handle, &is_sharded);
    if (!is_sharded)
        return error;
    link_close(&handle->link);
    return start_routing(handle);
}

int hotshelf_connect_cluster(hotshelf **handle, const char *nodes, const hotshelf_options *options)
{
    int error = handle_create(handle, ADDRESS_NODES, nodes, options);
    if (error)
        return error;
    (*handle)->start_routing = start_routing;
    error = handle_use_nodes(*handle);
    return error ? error : handle_link(*handle);
}

int hotshelf_shards(hotshelf *cluster, const char *const **names, size_t *count)
{
    *names = NULL;
    *count = 0;
    if (call_owes_replies(cluster))
        return fail(&cluster->failure, -EBUSY, "replies to hotshelf_send() are still owed");
    int result = cluster->routing || !cluster->nodes ? 0 : handle_link(cluster);
    if (result || !cluster->routing)
        return result;
    struct routed_handle *routed = routed_of(cluster->routing);
    if ((result = router_refresh(&routed->router)))
        return result;
    for (size_t i = 0; i < routed->router.map.count; i++)
        routed->names[i] = routed->router.map.shards[i].name;
    *names = routed->names;
    *count = routed->router.map.count;
    return 0;
}

int hotshelf_connect_shard(hotshelf **handle, const hotshelf *cluster, const char *name)
{
    const struct router *router = routing_router(cluster);
    size_t place = router ? slot_map_find_name(&router->map, bytes_of(name)) : NO_SHARD;
    struct buffer list = {0};
    if (place != NO_SHARD)
        shard_list_nodes(&router->map.shards[place], &list);
    int error = handle_create_like(handle, cluster, list.failed ? NULL : list.data, 0);
    bool has_no_node = list.size == 1;
    buffer_free(&list);
    if (!*handle)
        return error;
    struct failure *failure = &(*handle)->failure;
    if (place == NO_SHARD)
        return fail(failure, -ENOENT, "there is no shard %s%s", QUOTE(bytes_of(name)),
                    router ? "" : ", as this is no sharded cluster");
    if (has_no_node)
        return fail(failure, -EHOSTUNREACH, "shard %s has no node that is running", name);
    return error ? error : handle_link(*handle);
}
