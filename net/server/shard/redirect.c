#include "net/server/shard/redirect.h"

#include "engine/command/request_keys.h"
#include "engine/domains/shard/shard_commands.h"
#include "engine/runtime/engine_shard.h"
#include "net/protocol/opcodes.h"
#include "net/server/blocking.h"
#include "net/server/server.h"
#include "net/server/shard/standing.h"

#define STALL_MAX_MS 2000

/* False once it has waited for too long. So that a pipeline ends, those behind it then do not. */
static bool stall(const struct routed *routed)
{
    struct session_routing *routing = &routed->session->routing;
    const struct server *server = routed->session->server;
    int64_t since_ms = routed->stalled_since_ms ? routed->stalled_since_ms : server->now_ms;
    if (server->now_ms < routing->stalls_again_ms || server_is_stopping(server))
        return false;
    if (server->now_ms - since_ms >= STALL_MAX_MS) {
        routing->stalls_again_ms = server->now_ms + SECOND_MS;
        return false;
    }
    routing->stalled_since_ms = since_ms;
    blocking_stall(routed->session);
    return true;
}

/* Its copy of the map may be behind, so it waits for a newer one before it says that. */
static hotshelf_status refuse_unserved(const struct routed *routed, int32_t slot)
{
    shard_mailbox_want_map(routed->session->server->options.shard);
    return stall(routed) ? HOTSHELF_OK
                         : refusal_set(routed->refusal, HOTSHELF_CLUSTERDOWN,
                                       "no node is known to serve slot %d", slot);
}

static hotshelf_status send_to_leader(const struct routed *routed, int32_t slot, bool follows)
{
    const struct server *server = routed->session->server;
    const struct shard_map *map = server_shard_map(server);
    if (!server->options.shard)
        return refusal_set(routed->refusal, HOTSHELF_CLUSTERDOWN,
                           "slot %d is another shard's, and this node has no map", slot);
    uint8_t owner = map ? map->owners[slot] : NO_SHARD;
    bool is_own = map && owner == shard_map_find(map, bytes_of(server->options.shard->name));
    if (owner == NO_SHARD || (is_own && !follows))
        return refuse_unserved(routed, slot);
    const struct map_shard *shard = &map->shards[owner];
    if (!shard->is_led || (is_own && shard->leader.id == server->replication.status.node)) {
        shard_mailbox_want_map(server->options.shard);
        return refusal_set(routed->refusal, HOTSHELF_CLUSTERDOWN,
                           "shard %s, which has slot %d, has no %s", shard->name, slot,
                           server->options.shard->is_remote ? "node in this region" : "leader");
    }
    /* As in Redis, an IPv6 address has no brackets. */
    return refusal_set(routed->refusal, HOTSHELF_MOVED, "%d %s:%u", slot,
                       shard->leader.address.host, shard->leader.address.port);
}

static bool is_exec(const struct routed *routed)
{
    return routed->request->command->opcode == OPCODE_EXEC;
}

static int32_t slot_of(const struct routed *routed)
{
    const struct transaction_route *route = &routed->session->transaction.route;
    if (is_exec(routed))
        return route->has_slot ? route->slot : REQUEST_KEYLESS;
    return routed->request->command->route == ROUTE_KEYED ? request_slot(routed->request)
                                                          : REQUEST_KEYLESS;
}

static bool is_elsewhere(const struct routed *routed, int32_t slot)
{
    struct engine *engine = routed->session->server->engine;
    return slot >= 0 && engine_shard(engine) &&
           engine_slot_access(engine, (uint16_t)slot, false) == SLOT_ELSEWHERE;
}

static hotshelf_status refuse_mixed(const struct routed *routed, const char *why)
{
    return refusal_set(routed->refusal, HOTSHELF_CROSSSLOT, "%s", why);
}

/* A transaction has keys of one slot, or changes the catalog, and that only on its shard. */
static hotshelf_status join_transaction(const struct routed *routed, int32_t slot)
{
    const struct command *command = routed->request->command;
    const struct shard_state *shard = engine_shard(routed->session->server->engine);
    struct transaction_route *route = &routed->session->transaction.route;
    bool is_for_all = command_is_for_all_shards(command);
    if (slot == REQUEST_CROSSES_SLOTS || (slot >= 0 && route->has_slot && slot != route->slot))
        return refuse_mixed(routed, "Keys in request don't hash to the same slot");
    if (command->route == ROUTE_BROADCAST)
        return refuse_mixed(routed, "a command for every shard cannot be in a transaction");
    if (is_for_all && (!shard || shard->number != shard->catalog_number))
        return refuse_mixed(routed, "only the catalog's shard can change it in a transaction");
    if ((is_for_all && route->has_slot) || (slot >= 0 && route->writes_catalog))
        return refuse_mixed(routed, "a transaction that changes the catalog can have no keys");
    route->writes_catalog |= is_for_all;
    if (slot >= 0)
        *route = (struct transaction_route){.has_slot = true, .slot = (uint16_t)slot};
    return HOTSHELF_OK;
}

/* The engine knows shards only by number. */
static hotshelf_status number_target(const struct routed *routed)
{
    struct server *server = routed->session->server;
    const struct shard_map *map = server_shard_map(server);
    const hotshelf_value **target = &routed->request->args[SHARD_MOVE_TARGET].any;
    struct bytes name = {0};
    if ((*target)->type == HOTSHELF_BYTES)
        name = (struct bytes){(*target)->bytes.data, (*target)->bytes.size};
    uint8_t number = map ? shard_map_find(map, name) : NO_SHARD;
    if (number == NO_SHARD || map->shards[number].is_drained) {
        /* Only a map that is newer than the request can say so. */
        shard_mailbox_want_map(server->options.shard);
        if ((!map || !routed->stalled_since_ms || map->read_ms <= routed->stalled_since_ms) &&
            stall(routed))
            return HOTSHELF_OK;
        return number == NO_SHARD ? refusal_set(routed->refusal, HOTSHELF_NOT_FOUND,
                                                "there is no shard %s", QUOTE(name))
                                  : refusal_set(routed->refusal, HOTSHELF_CONFLICT,
                                                "shard %s is drained", QUOTE(name));
    }
    server->shard.move_target = reply_integer_value(number);
    *target = &server->shard.move_target;
    return HOTSHELF_OK;
}

static bool touches_data(const struct routed *routed)
{
    const struct command *command = routed->request->command;
    if (command->opcode >> 8 == 0) /* the connection's group */
        return is_exec(routed) || command->route == ROUTE_KEYED;
    return command->right != RIGHT_SHARD && command != &shard_info &&
           !(command->is_emergency && routed->session->server->shard.posted.has_joined);
}

static hotshelf_status withhold(const struct routed *routed)
{
    const struct server_shard *own = &routed->session->server->shard;
    return stall(routed) ? HOTSHELF_OK
                         : refusal_set(routed->refusal, HOTSHELF_CLUSTERDOWN, "%s%s%s",
                                       own->why_withheld.text, own->trouble.text[0] ? ": " : "",
                                       own->trouble.text);
}

/* A node with --remote takes only the writes that settle its region's promotion. */
static hotshelf_status screen_remote_write(const struct routed *routed)
{
    const struct command *command = routed->request->command;
    if (routed->session->server->replication.status.is_settling && command->right == RIGHT_SHARD)
        return HOTSHELF_OK;
    return refusal_set(routed->refusal, HOTSHELF_CLUSTERDOWN, STANDING_PROMOTED);
}

hotshelf_status redirect_before(struct routed *routed, hotshelf_status status, bool is_queued)
{
    const struct session *session = routed->session;
    const struct server *server = session->server;
    const struct command *command = routed->request->command;
    bool is_write = command->flags & COMMAND_WRITE && !is_exec(routed);
    if (!server->options.shard && !status && is_write)
        return refusal_set(routed->refusal, HOTSHELF_CLUSTERDOWN,
                           "a shard's data is written only under --shard");
    if (server->options.shard && server->options.shard->is_remote && (status || is_write))
        return status ? status : screen_remote_write(routed);
    if (command == &shard_settle && !status)
        return refusal_set(routed->refusal, HOTSHELF_CONFLICT,
                           "only a region that is being promoted can be settled");
    if (!server->options.shard || !touches_data(routed) ||
        (command->flags & COMMAND_WRITE && wait_has_begun(&session->wait)))
        return status;
    bool is_for_leader =
        status == HOTSHELF_READONLY ||
        (server->shard.redirects_reads && !session->local && !session->routing.reads_followers);
    if (is_for_leader && slot_of(routed) >= 0)
        return send_to_leader(routed, slot_of(routed), true);
    if (status)
        return status;
    if (standing_is_withheld(server))
        return withhold(routed);
    if (command == &shard_move && !is_queued)
        return number_target(routed);
    if (!is_queued && command->opcode != OPCODE_WATCH)
        return HOTSHELF_OK;
    int32_t slot = slot_of(routed);
    if (is_elsewhere(routed, slot))
        return send_to_leader(routed, slot, false);
    if (is_queued)
        return join_transaction(routed, slot);
    return slot == REQUEST_CROSSES_SLOTS
               ? refuse_mixed(routed, "Keys in request don't hash to the same slot")
               : HOTSHELF_OK;
}

hotshelf_status redirect_after(struct routed *routed, hotshelf_status status)
{
    struct server *server = routed->session->server;
    if (status == HOTSHELF_TRYAGAIN) {
        enum stall cause = engine_stall(server->engine);
        engine_clear_stall(server->engine);
        bool waits = cause != STALL_NONE && stall(routed);
        if (cause == STALL_FOR_STOCK) {
            server->shard.stock_waits += waits && !routed->stalled_since_ms;
            server->shard.stock_refusals += !waits;
        }
        return HOTSHELF_OK;
    }
    int32_t slot = slot_of(routed);
    if (is_elsewhere(routed, slot))
        return send_to_leader(routed, slot, false);
    return stall(routed) ? HOTSHELF_OK
                         : refusal_set(routed->refusal, HOTSHELF_TRYAGAIN,
                                       "the key's slot is being moved to another shard");
}
