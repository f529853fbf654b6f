#include "net/client/shards/routed_request.h"

#include "engine/command/request_keys.h"
#include "engine/domains/coupon/commands/coupon_commands.h"
#include "net/client/calls.h"
#include "net/client/typed.h"
#include "net/protocol/binary.h"
#include "net/protocol/opcodes.h"

#include <stdlib.h>

/* Each shard has a part of the answer: see cluster_totals.c. */
static const char *const for_all_shards[] = {"TODO.KINDS", "BOARD.LIST", "BOARD.NAMES", "DBSIZE",
                                             "KEYS",       "SCAN",       "FLUSHDB",     "FLUSHALL",
                                             "WAIT",       NULL};

/* Every node gives much the same answer. */
static const char *const for_any_shard[] = {"PING", "ECHO",    "TIME",    "SELECT",
                                            "QUIT", "COMMAND", "CLUSTER", "MULTI",
                                            "EXEC", "DISCARD", "UNWATCH", NULL};

/* They would hold for one of the handle's connections only. */
static const char *const for_one_connection[] = {"AUTH", "HELLO", "MAXSTALENESS", NULL};

static bool is_among(const char *name, const char *const *names)
{
    while (*names && strcasecmp(name, *names) != 0)
        names++;
    return *names != NULL;
}

static void refuse_here(struct routed_request *request, hotshelf_status status, const char *problem)
{
    struct refusal refusal;
    refusal_set(&refusal, status, "%s %s", request->name, problem);
    routed_request_fail(request, (int)status, refusal.text);
    request->destination = TO_NOWHERE;
}

/* The library has no parameters for WATCH, all of whose arguments are keys. */
static int32_t slot_of_arguments(const struct routed_request *request)
{
    int32_t slot = REQUEST_KEYLESS;
    for (size_t i = 0; i < request->count; i++) {
        int32_t own = hash_slot_of(typed_text(&request->args[i]));
        if (i > 0 && own != slot)
            return REQUEST_CROSSES_SLOTS;
        slot = own;
    }
    return slot;
}

/* Any shard can refuse a request that has no slot for being malformed. */
static void route_by_keys(struct router *router, struct routed_request *request)
{
    struct request bound;
    int32_t slot = REQUEST_KEYLESS;
    if (request->command->opcode == OPCODE_WATCH)
        slot = slot_of_arguments(request);
    else if (call_bind(router->handle, request->command, request->args, request->count, &bound,
                       &(struct refusal){0}) == 0)
        slot = request_slot(&bound);
    if (slot >= 0) {
        request->destination = TO_SLOT;
        request->slot = (uint16_t)slot;
    } else if (slot == REQUEST_CROSSES_SLOTS && request->command == &coupon_give) {
        request->destination = TO_USERS_SHARDS;
    } else if (slot == REQUEST_CROSSES_SLOTS) {
        refuse_here(request, HOTSHELF_CROSSSLOT,
                    "has keys in several slots; give them one hash tag, as in {tag}key");
    }
}

static void choose_destination(struct router *router, struct routed_request *request)
{
    const struct command *command = request->command;
    const char *name = request->name;
    if (command && (command->route == ROUTE_KEYED || command->opcode == OPCODE_WATCH))
        route_by_keys(router, request);
    else if (is_among(name, for_all_shards))
        request->destination = TO_ALL_SHARDS;
    else if (command && command->route != ROUTE_LOCAL)
        request->destination = command->flags & COMMAND_WRITE ? TO_CATALOG : TO_ANY_SHARD;
    else if (is_among(name, for_any_shard) || !command)
        request->destination = TO_ANY_SHARD;
    else if (is_among(name, for_one_connection))
        refuse_here(request, HOTSHELF_INVALID,
                    "would reach only one shard of the cluster; give the tenant and the staleness "
                    "as options");
    else if (router_has_own_node(router))
        request->destination = TO_OWN_NODE;
    else
        refuse_here(request, HOTSHELF_INVALID,
                    "is about one node, and this cluster is sharded; choose a shard, with "
                    "hotshelf_connect_shard() or --shard");
}

struct routed_request *routed_request_new(struct router *router, const struct command *command,
                                          const char *name, const hotshelf_value *args,
                                          size_t count)
{
    size_t name_size = command ? 0 : strlen(name) + 1;
    size_t args_size = call_size_of_arguments(args, count);
    struct routed_request *request = malloc(sizeof *request + args_size + name_size);
    if (!request)
        return NULL;
    *request = (struct routed_request){.command = command, .holders = 1, .count = count};
    call_keep_arguments(request->args, args, count);
    request->name =
        command ? command->name : memcpy((char *)request->args + args_size, name, name_size);
    choose_destination(router, request);
    return request;
}

void routed_request_release(struct routed_request *request)
{
    if (--request->holders > 0)
        return;
    buffer_free(&request->answer);
    free(request);
}

size_t routed_member(const struct router *router, enum destination destination, uint16_t slot)
{
    return destination == TO_SLOT       ? router->map.owners[slot]
           : destination == TO_CATALOG  ? router->map.catalog
           : destination == TO_OWN_NODE ? OWN_NODE
                                        : router->home;
}

int routed_request_send(struct router *router, struct routed_request *request, size_t member)
{
    request->member = member;
    int result = router_send(router, member, request->name, request->args, request->count);
    if (result)
        routed_request_fail(request, result, router->handle->failure.text);
    else
        request->state = REQUEST_IN_FLIGHT;
    return result;
}

int routed_request_receive(struct router *router, struct routed_request *request)
{
    struct member_reply reply;
    int result = router_receive(router, request->member, &reply);
    if (result < 0)
        routed_request_fail(request, result, router->handle->failure.text);
    else
        buffer_append(routed_request_reply(request).out, reply.encoded.data, reply.encoded.size);
    request->status = result;
    router->has_written[request->member] |=
        routed_request_may_write(request) && !router_is_bounce(result);
    return result;
}

struct reply routed_request_reply(struct routed_request *request)
{
    request->state = REQUEST_ANSWERED;
    request->status = 0;
    buffer_rewind(&request->answer, 0);
    return (struct reply){&request->answer, &binary_format};
}

void routed_request_fail(struct routed_request *request, int status, const char *message)
{
    struct reply reply = routed_request_reply(request);
    request->status = status;
    if (status > 0)
        reply_error(&reply, message);
    else
        buffer_append(reply.out, message, strlen(message) + 1);
}

void routed_request_refuse(struct routed_request *request, hotshelf_status status,
                           const char *problem)
{
    struct refusal refusal;
    refusal_set(&refusal, status, "%s", problem);
    routed_request_fail(request, (int)status, refusal.text);
}

void routed_request_give_up(struct routed_request *request)
{
    request->state = REQUEST_ANSWERED;
    if (request->status == HOTSHELF_MOVED)
        routed_request_refuse(request, HOTSHELF_TRYAGAIN, "no shard has taken up its slot yet");
}

void routed_put_value(struct reply *reply, const hotshelf_value *value)
{
    if (value->type == HOTSHELF_ERROR) {
        reply->format->error(reply->out, (struct bytes){value->bytes.data, value->bytes.size});
    } else if (value->type == HOTSHELF_LIST || value->type == HOTSHELF_MAP) {
        bool is_map = value->type == HOTSHELF_MAP;
        (is_map ? reply_map : reply_list)(reply, value->list.count);
        for (size_t i = 0; i < value->list.count * (is_map ? 2 : 1); i++)
            routed_put_value(reply, &value->list.items[i]);
    } else {
        binary_put_argument(reply->out, value);
    }
}
