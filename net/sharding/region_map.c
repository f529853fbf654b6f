#include "net/sharding/region_map.h"

#include "net/sharding/map_json.h"

#include <errno.h>

struct reading {
    struct shard_map *map;
    struct shard_map *claims[SHARDS_MAX]; /* of the node that clients are sent to */
    bool has_leaders;
    int error;
    struct failure *failure;
};

static bool is_better(const struct map_node *node, const struct map_node *other)
{
    return node->is_healthy != other->is_healthy ? node->is_healthy : node->id < other->id;
}

static int take_claim(struct reading *reading, struct map_node *node, struct shard_map *claim)
{
    struct shard_map *map = reading->map;
    while (node->shard + 1 < SHARDS_MAX && !claim->shards[node->shard].name[0])
        node->shard++;
    const struct map_shard *claimed = &claim->shards[node->shard];
    struct map_shard *shard = &map->shards[node->shard];
    uint8_t named = shard_map_find(map, bytes_of(claimed->name));
    if (!claimed->name[0] || (map->cluster && claim->cluster != map->cluster))
        return fail(reading->failure, -EEXIST, "%s has another cluster's data",
                    address_text(&node->address).text);
    if (named != node->shard && (named != NO_SHARD || shard->name[0]))
        return fail(reading->failure, -EEXIST,
                    "%s calls shard number %u %s, and another node's --shard disagrees",
                    address_text(&node->address).text, node->shard, claimed->name);
    map->cluster = claim->cluster;
    map->catalog = claim->catalog;
    g_array_append_val(map->nodes, *node);
    if (shard->is_led && !is_better(node, &shard->leader))
        return 0;
    *shard = *claimed;
    shard->leader = *node;
    shard->is_led = true;
    shard_map_unref(reading->claims[node->shard]);
    reading->claims[node->shard] = shard_map_ref(claim);
    return 0;
}

static void read_entry(void *context, const struct etcd_entry *entry)
{
    struct reading *reading = context;
    reading->has_leaders |= strcmp(entry->key, "map") == 0;
    if (!g_str_has_prefix(entry->key, REGION_NODES))
        return;
    g_autoptr(json_object) value = json_tokener_parse(entry->value);
    g_autoptr(shard_map) claim = shard_map_create();
    struct map_node node;
    int error = map_json_read_node(&node, value) && map_json_read(claim, value)
                    ? take_claim(reading, &node, claim)
                    : fail(reading->failure, -EBADMSG, "%s in etcd is not hotshelf's", entry->key);
    reading->error = error ? error : reading->error;
}

/* Copies are of different instants. Of two that have a slot, the one that got it later is newer. */
static void settle_claims(struct reading *reading)
{
    struct shard_map *map = reading->map;
    for (uint8_t number = 0; number < SHARDS_MAX; number++) {
        const struct shard_map *claim = reading->claims[number];
        for (size_t slot = 0; claim && slot < HASH_SLOTS; slot++) {
            uint8_t rival = map->owners[slot];
            if (claim->owners[slot] == number &&
                (rival == NO_SHARD || map->shards[rival].version < map->shards[number].version))
                map->owners[slot] = number;
        }
        shard_map_unref(reading->claims[number]);
    }
}

/* Stock clients give up on a map with a gap, so a slot that nobody has stays where it last was. */
static void fill_gaps(struct shard_map *map, const struct shard_map *last)
{
    for (size_t slot = 0; last && slot < HASH_SLOTS; slot++) {
        uint8_t number = last->owners[slot];
        if (map->owners[slot] != NO_SHARD || number == NO_SHARD)
            continue;
        struct map_shard *shard = &map->shards[number];
        if (!shard->name[0] &&
            shard_map_find(map, bytes_of(last->shards[number].name)) == NO_SHARD) {
            *shard = last->shards[number];
            shard->is_led = false;
        }
        map->owners[slot] = shard->name[0] ? number : NO_SHARD;
    }
}

int region_map_read(struct map_store *store, int64_t cluster, struct failure *failure)
{
    g_autoptr(shard_map) map = shard_map_create();
    map->cluster = cluster;
    struct reading reading = {map, .failure = failure};
    int error = etcd_list(store->etcd, store->prefix, read_entry, &reading, &map->read_ms, failure);
    settle_claims(&reading);
    if (error)
        return error;
    if (reading.has_leaders)
        return fail(failure, -EEXIST,
                    "that --cluster has leaders in etcd; a region needs a name of its own");
    g_autoptr(shard_map) last = shard_mailbox_map(store->mailbox);
    fill_gaps(map, last);
    shard_map_count_slots(map);
    /* So it rises with each move that any copy learns of. */
    for (const struct map_shard *shard = map->shards; shard < map->shards + SHARDS_MAX; shard++)
        map->version += shard->name[0] ? CLAMP(shard->version, 0, INT64_MAX / 128) + 1 : 0;
    shard_mailbox_post_map(store->mailbox, g_steal_pointer(&map));
    return reading.error;
}
