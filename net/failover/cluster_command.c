#include "net/failover/cluster_command.h"

#include "engine/runtime/engine_shard.h"
#include "net/replication/replication.h"
#include "net/routing/shard_mailbox.h"
#include "net/server/commands/routing_commands.h"
#include "net/server/server.h"
#include "net/server/session_call.h"

#include <inttypes.h>

struct node_name {
    char text[41]; /* as long as Redis's */
};

static struct node_name name_of(uint8_t shard, uint64_t id)
{
    struct node_name name;
    g_snprintf(name.text, sizeof name.text, "%016" PRIx64 "%024x", id, shard);
    return name;
}

static uint64_t own_id(const struct call *call)
{
    return replication_summary(server_replication(call_server(call))).node;
}

/*
 * A shard's nodes in turn, from `*at` on; null after the last. The leader is first, even if it is
 * only the last that was known: stock clients give up on a cluster whose slots have no node.
 */
static const struct map_node *next_node(const struct shard_map *map, uint8_t shard, guint *at)
{
    const struct map_node *leader = &map->shards[shard].leader;
    if (*at == 0)
        return leader->id ? (++*at, leader) : NULL;
    while (*at <= map->nodes->len) {
        const struct map_node *node = &g_array_index(map->nodes, struct map_node, (*at)++ - 1);
        if (node->shard == shard && !address_equal(&node->address, &leader->address))
            return node;
    }
    return NULL;
}

static bool is_up(const struct shard_map *map, const struct map_node *node)
{
    const struct map_shard *shard = &map->shards[node->shard];
    return node == &shard->leader ? shard->is_led : node->is_healthy;
}

static bool next_range(const struct shard_map *map, uint8_t shard, uint32_t *from,
                       struct slot_range *range)
{
    while (shard_map_next_range(map, *from, range)) {
        *from = range->last + 1U;
        if (map->owners[range->first] == shard)
            return true;
    }
    return false;
}

static void reply_ranges(struct reply *reply, const struct shard_map *map, uint8_t shard)
{
    size_t start = reply->out->size;
    size_t count = 0;
    struct slot_range range;
    for (uint32_t from = 0; next_range(map, shard, &from, &range); count += 2) {
        reply_integer(reply, range.first);
        reply_integer(reply, range.last);
    }
    reply_list_at(reply, start, count);
}

static void reply_slots(struct call *call, const struct shard_map *map)
{
    struct reply *reply = call->reply;
    size_t start = reply->out->size;
    size_t ranges = 0;
    struct slot_range range;
    for (uint32_t from = 0; shard_map_next_range(map, from, &range); from = range.last + 1U) {
        uint8_t shard = map->owners[range.first];
        if (!map->shards[shard].leader.id)
            continue;
        size_t row = reply->out->size;
        size_t items = 2;
        reply_integer(reply, range.first);
        reply_integer(reply, range.last);
        const struct map_node *node;
        for (guint at = 0; (node = next_node(map, shard, &at));) {
            if (items > 2 && !node->is_healthy)
                continue;
            reply_list(reply, 3);
            reply_word(reply, node->address.host);
            reply_integer(reply, node->address.port);
            reply_word(reply, name_of(shard, node->id).text);
            items++;
        }
        reply_list_at(reply, row, items);
        ranges++;
    }
    reply_list_at(reply, start, ranges);
}

static void reply_node(struct call *call, const struct shard_map *map, const struct map_node *node)
{
    struct reply *reply = call->reply;
    bool has_tls = server_options(call_server(call))->tls.each[TLS_CERT];
    reply_map(reply, 7);
    reply_field_word(reply, "id", name_of(node->shard, node->id).text);
    reply_field_integer(reply, has_tls ? "tls-port" : "port", node->address.port);
    reply_field_word(reply, "ip", node->address.host);
    reply_field_word(reply, "endpoint", node->address.host);
    reply_field_word(reply, "role",
                     node == &map->shards[node->shard].leader ? "master" : "replica");
    reply_field_integer(reply, "replication-offset", 0);
    reply_field_word(reply, "health", is_up(map, node) ? "online" : "failed");
}

static size_t count_shards(const struct shard_map *map)
{
    size_t count = 0;
    for (uint8_t shard = 0; shard < SHARDS_MAX; shard++)
        count += map->shards[shard].name[0] != 0;
    return count;
}

static void reply_shards(struct call *call, const struct shard_map *map)
{
    struct reply *reply = call->reply;
    reply_list(reply, count_shards(map));
    for (uint8_t shard = 0; shard < SHARDS_MAX; shard++) {
        if (!map->shards[shard].name[0])
            continue;
        reply_map(reply, 2);
        reply_word(reply, "slots");
        reply_ranges(reply, map, shard);
        reply_word(reply, "nodes");
        size_t start = reply->out->size;
        size_t count = 0;
        const struct map_node *node;
        for (guint at = 0; (node = next_node(map, shard, &at)); count++)
            reply_node(call, map, node);
        reply_list_at(reply, start, count);
    }
}

static void describe_node(struct buffer *out, const struct shard_map *map,
                          const struct map_node *node, bool is_self)
{
    const struct map_shard *shard = &map->shards[node->shard];
    bool leads = node == &shard->leader;
    buffer_printf(out, "%s %s:%u@0 %s%s%s %s 0 0 %" PRId64 " %s",
                  name_of(node->shard, node->id).text, node->address.host, node->address.port,
                  is_self ? "myself," : "", leads ? "master" : "slave",
                  is_up(map, node) ? "" : ",fail",
                  leads ? "-" : name_of(node->shard, shard->leader.id).text, shard->version,
                  is_up(map, node) ? "connected" : "disconnected");
    struct slot_range range;
    for (uint32_t from = 0; leads && next_range(map, node->shard, &from, &range);)
        buffer_printf(out, range.first == range.last ? " %u" : " %u-%u", range.first, range.last);
    buffer_printf(out, "\n");
}

static void reply_nodes(struct call *call, const struct shard_map *map)
{
    struct buffer out = {0};
    const struct map_node *node;
    for (uint8_t shard = 0; shard < SHARDS_MAX; shard++)
        for (guint at = 0; (node = next_node(map, shard, &at));)
            describe_node(&out, map, node, node->id == own_id(call));
    reply_text(call->reply, buffer_from(&out, 0));
    buffer_free(&out);
}

/* Clients wait for "ok" before they send anything, and a shard serves while others are down. */
static void reply_info(struct call *call, const struct shard_map *map)
{
    uint32_t assigned = 0;
    uint32_t led = 0;
    uint32_t size = 0;
    for (const struct map_shard *shard = map->shards; shard < map->shards + SHARDS_MAX; shard++) {
        assigned += shard->slots;
        led += shard->is_led ? shard->slots : 0;
        size += shard->slots > 0;
    }
    g_autofree char *text = g_strdup_printf(
        "cluster_state:%s\r\ncluster_slots_assigned:%u\r\ncluster_slots_ok:%u\r\n"
        "cluster_slots_pfail:0\r\ncluster_slots_fail:%u\r\ncluster_known_nodes:%u\r\n"
        "cluster_size:%u\r\ncluster_current_epoch:%" PRId64 "\r\n",
        led > 0 ? "ok" : "fail", assigned, led, assigned - led, map->nodes->len, size,
        map->version);
    reply_word(call->reply, text);
}

static void reply_own_name(struct call *call, const struct shard_map *map)
{
    const char *shard = server_options(call_server(call))->shard->name;
    reply_word(call->reply, name_of(shard_map_find(map, bytes_of(shard)), own_id(call)).text);
}

static void reply_map_entry(struct reply *reply, const struct shard_map *map, uint8_t number)
{
    const struct map_shard *shard = &map->shards[number];
    reply_map(reply, 6);
    reply_field_word(reply, "name", shard->name);
    reply_field_integer(reply, "number", number);
    reply_field_integer(reply, "drained", shard->is_drained);
    reply_word(reply, "slots");
    reply_ranges(reply, map, number);
    struct address_text leader = address_text(&shard->leader.address);
    reply_field_word(reply, "leader", shard->is_led ? leader.text : NULL);
    reply_word(reply, "nodes");
    size_t start = reply->out->size;
    size_t count = 0;
    for (guint i = 0; i < map->nodes->len; i++) {
        const struct map_node *node = &g_array_index(map->nodes, struct map_node, i);
        if (node->shard == number) {
            reply_word(reply, address_text(&node->address).text);
            count++;
        }
    }
    reply_list_at(reply, start, count);
}

static void reply_own_map(struct call *call, const struct shard_map *map)
{
    reply_map(call->reply, 4);
    reply_field_integer(call->reply, "version", map->version);
    reply_field_word(call->reply, "catalog", map->shards[map->catalog].name);
    reply_field_integer(call->reply, "remote", server_options(call_server(call))->shard->is_remote);
    reply_word(call->reply, "shards");
    reply_list(call->reply, count_shards(map));
    for (uint8_t number = 0; number < SHARDS_MAX; number++)
        if (map->shards[number].name[0])
            reply_map_entry(call->reply, map, number);
}

/* By this node's own data, whatever the map says. */
static void reply_own_slots(struct call *call, const struct shard_map *map)
{
    (void)map;
    const struct engine *engine = server_engine(call_server(call));
    const struct slot_set *slots = engine_slots(engine);
    struct reply *reply = call->reply;
    reply_map(reply, 2);
    reply_field_integer(reply, "version", slots ? engine_shard(engine)->map_version : 0);
    reply_word(reply, "slots");
    size_t start = reply->out->size;
    size_t count = 0;
    struct slot_range range;
    for (uint32_t from = 0; slots && slot_set_next(slots, from, &range); from = range.last + 1U) {
        reply_integer(reply, range.first);
        reply_integer(reply, range.last);
        count += 2;
    }
    reply_list_at(reply, start, count);
}

static hotshelf_status cluster(struct call *call)
{
    static const struct {
        const char *word;
        void (*reply)(struct call *call, const struct shard_map *map);
    } subcommands[] = {{"SLOTS", reply_slots},      {"SHARDS", reply_shards},
                       {"NODES", reply_nodes},      {"INFO", reply_info},
                       {"MYID", reply_own_name},    {"MAP", reply_own_map},
                       {"MYSLOTS", reply_own_slots}};
    struct shard_mailbox *mailbox = server_options(call_server(call))->shard;
    if (!mailbox)
        return routing_refuse_lone(call);
    size_t count = call->request->item_count;
    if (count == 2 && is_word(call_word(call, 0), "KEYSLOT")) {
        reply_integer(call->reply, hash_slot_of(call_word(call, 1)));
        return HOTSHELF_OK;
    }
    for (size_t i = 0; count == 1 && i < COUNT_OF(subcommands); i++) {
        if (!is_word(call_word(call, 0), subcommands[i].word))
            continue;
        shard_mailbox_want_map(mailbox); /* a client asks when something has changed */
        const struct shard_map *map = server_shard_map(call_server(call));
        if (!map)
            return REFUSE(call, HOTSHELF_CLUSTERDOWN, "this node has found no map in etcd yet");
        subcommands[i].reply(call, map);
        return HOTSHELF_OK;
    }
    return call_refuse_subcommand(call);
}

static const struct param cluster_params[] = {
    {WORDS(1), .help = "`SLOTS`, `SHARDS`, `NODES`, `INFO`, `MYID` or `KEYSLOT key`, as in Redis; "
                       "`MAP`, which also has the shards' names and which has the catalog; or "
                       "`MYSLOTS`, the slots that this node's data has."},
};

const struct command cluster_command = {
    .name = "CLUSTER",
    .opcode = OPCODE_CLUSTER,
    .flags = CONNECTION_FLAGS,
    .route = ROUTE_LOCAL,
    PARAMS(cluster_params),
    .run = cluster,
    .help = "Describes a sharded cluster: which nodes have which slots.",
    .example = "CLUSTER KEYSLOT ann",
};
