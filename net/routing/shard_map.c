#include "net/routing/shard_map.h"

struct shard_map *shard_map_create(void)
{
    struct shard_map *map = g_new0(struct shard_map, 1);
    map->references = 1;
    memset(map->owners, NO_SHARD, sizeof map->owners);
    map->nodes = g_array_new(false, false, sizeof(struct map_node));
    return map;
}

struct shard_map *shard_map_ref(struct shard_map *map)
{
    if (map)
        map->references++;
    return map;
}

void shard_map_unref(struct shard_map *map)
{
    if (!map || --map->references > 0)
        return;
    g_array_unref(map->nodes);
    g_free(map);
}

uint8_t shard_map_find(const struct shard_map *map, struct bytes name)
{
    for (uint8_t number = 0; name.size > 0 && number < SHARDS_MAX; number++)
        if (bytes_equal(name, bytes_of(map->shards[number].name)))
            return number;
    return NO_SHARD;
}

bool shard_map_next_range(const struct shard_map *map, uint32_t from, struct slot_range *range)
{
    while (from < HASH_SLOTS && map->owners[from] == NO_SHARD)
        from++;
    uint32_t last = from;
    while (last + 1 < HASH_SLOTS && map->owners[last + 1] == map->owners[from])
        last++;
    *range = (struct slot_range){(uint16_t)from, (uint16_t)last};
    return from < HASH_SLOTS;
}

void shard_map_count_slots(struct shard_map *map)
{
    for (size_t number = 0; number < SHARDS_MAX; number++)
        map->shards[number].slots = 0;
    for (size_t slot = 0; slot < HASH_SLOTS; slot++)
        if (map->owners[slot] != NO_SHARD)
            map->shards[map->owners[slot]].slots++;
}

uint64_t shard_map_in_use(const struct shard_map *map)
{
    uint64_t shards = 0;
    for (int64_t number = 0; number < SHARDS_MAX; number++) {
        const struct map_shard *shard = &map->shards[number];
        if (shard->name[0] && (!shard->is_drained || shard->slots > 0 || number == map->catalog))
            shards |= UINT64_C(1) << number;
    }
    return shards;
}

void shard_map_name_each(const struct shard_map *map, uint64_t shards, struct buffer *out)
{
    const char *separator = "";
    for (int number = 0; number < SHARDS_MAX; number++) {
        if (!(shards >> number & 1))
            continue;
        if (map && map->shards[number].name[0])
            buffer_printf(out, "%s%s", separator, map->shards[number].name);
        else
            buffer_printf(out, "%snumber %d", separator, number);
        separator = ", ";
    }
}

bool shard_name_is_valid(const char *name)
{
    size_t size = strlen(name);
    return size > 0 && size <= SHARD_NAME_MAX &&
           strspn(name, G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS "_-.") == size;
}
