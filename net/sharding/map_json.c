#include "net/sharding/map_json.h"

#include <inttypes.h>

static bool read_slots(struct shard_map *map, uint8_t number, json_object *ends)
{
    for (size_t i = 0; i + 1 < json_length(ends); i += 2) {
        int64_t first = json_object_get_int64(json_object_array_get_idx(ends, i));
        int64_t last = json_object_get_int64(json_object_array_get_idx(ends, i + 1));
        if (first < 0 || first > last || last >= HASH_SLOTS)
            return false;
        for (int64_t slot = first; slot <= last; slot++) {
            if (map->owners[slot] != NO_SHARD)
                return false;
            map->owners[slot] = number;
        }
    }
    return json_length(ends) % 2 == 0;
}

static bool read_shard(struct shard_map *map, json_object *value)
{
    int64_t number = json_field_number(value, "number");
    const char *name = json_field_text(value, "name");
    if (number < 0 || number >= SHARDS_MAX || map->shards[number].name[0] ||
        !shard_name_is_valid(name) || shard_map_find(map, bytes_of(name)) != NO_SHARD)
        return false;
    struct map_shard *shard = &map->shards[number];
    *shard = (struct map_shard){.log_id = g_ascii_strtoull(json_field_text(value, "log"), NULL, 16),
                                json_field_number(value, "version"),
                                json_field_number(value, "drained") != 0,
                                json_field_number(value, "move"),
                                json_field_number(value, "moved") != 0};
    g_strlcpy(shard->name, name, sizeof shard->name);
    return read_slots(map, (uint8_t)number, json_object_object_get(value, "slots"));
}

bool map_json_read(struct shard_map *map, json_object *value)
{
    map->version = json_field_number(value, "version");
    map->cluster = json_field_number(value, "cluster");
    map->catalog = json_field_number(value, "catalog");
    json_object *shards = json_object_object_get(value, "shards");
    for (size_t i = 0; i < json_length(shards); i++)
        if (!read_shard(map, json_object_array_get_idx(shards, i)))
            return false;
    return map->version > 0 && map->version < INT64_MAX / 2 && map->cluster > 0 &&
           map->catalog >= 0 && map->catalog < SHARDS_MAX;
}

bool map_json_read_node(struct map_node *node, json_object *value)
{
    *node = (struct map_node){(uint64_t)json_field_number(value, "node"),
                              .is_healthy = json_field_number(value, "unhealthy") == 0};
    return node->id && address_parse(&node->address, bytes_of(json_field_text(value, "address")));
}

static void add_number(json_object *object, const char *key, int64_t number)
{
    json_object_object_add(object, key, json_object_new_int64(number));
}

static json_object *write_shard(const struct shard_map *map, uint8_t number)
{
    const struct map_shard *shard = &map->shards[number];
    g_autofree char *log_id = g_strdup_printf("%016" PRIx64, shard->log_id);
    json_object *value = json_object_new_object();
    json_object_object_add(value, "name", json_object_new_string(shard->name));
    add_number(value, "number", number);
    json_object_object_add(value, "log", json_object_new_string(log_id));
    add_number(value, "version", shard->version);
    json_object_object_add(value, "drained", json_object_new_boolean(shard->is_drained));
    add_number(value, "move", shard->move);
    json_object_object_add(value, "moved", json_object_new_boolean(shard->has_moved));
    json_object *ends = json_object_new_array();
    struct slot_range range;
    for (uint32_t from = 0; shard_map_next_range(map, from, &range); from = range.last + 1U) {
        if (map->owners[range.first] == number) {
            json_object_array_add(ends, json_object_new_int64(range.first));
            json_object_array_add(ends, json_object_new_int64(range.last));
        }
    }
    json_object_object_add(value, "slots", ends);
    return value;
}

json_object *map_json_write(const struct shard_map *map)
{
    json_object *value = json_object_new_object();
    add_number(value, "version", map->version);
    add_number(value, "cluster", map->cluster);
    add_number(value, "catalog", map->catalog);
    json_object *shards = json_object_new_array();
    for (uint8_t number = 0; number < SHARDS_MAX; number++)
        if (map->shards[number].name[0])
            json_object_array_add(shards, write_shard(map, number));
    json_object_object_add(value, "shards", shards);
    return value;
}

void map_json_add_node(json_object *value, const struct map_node *node)
{
    add_number(value, "node", (int64_t)node->id);
    json_object_object_add(value, "address",
                           json_object_new_string(address_text(&node->address).text));
    json_object_object_add(value, "unhealthy", json_object_new_boolean(!node->is_healthy));
}
