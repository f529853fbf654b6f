#include "net/client/shards/slot_map.h"

#include "net/client/typed.h"

#include <errno.h>

#define OLDER_REPLIES_MAX 10 /* after so many, it is etcd that has gone back, and not one node */

size_t slot_map_find_name(const struct slot_map *map, struct bytes name)
{
    for (size_t i = 0; i < map->count; i++)
        if (bytes_equal(name, bytes_of(map->shards[i].name)))
            return i;
    return NO_SHARD;
}

size_t slot_map_find_number(const struct slot_map *map, int64_t number)
{
    for (size_t i = 0; i < map->count; i++)
        if (map->shards[i].number == number)
            return i;
    return NO_SHARD;
}

size_t slot_map_find_node(const struct slot_map *map, const struct address *node)
{
    for (size_t i = 0; i < map->count; i++)
        for (size_t at = 0; at < shard_node_count(&map->shards[i]); at++)
            if (address_equal(shard_node(&map->shards[i], at), node))
                return i;
    return NO_SHARD;
}

void shard_list_nodes(const struct mapped_shard *shard, struct buffer *list)
{
    for (size_t i = 0; i < MIN(shard_node_count(shard), NODES_MAX); i++)
        buffer_printf(list, "%s%s", i > 0 ? "," : "", address_text(shard_node(shard, i)).text);
    buffer_append(list, "", 1);
}

/* The leader comes first, where a search begins. */
static int read_nodes(struct mapped_shard *shard, const hotshelf_value *entry)
{
    shard->leader = (struct address){0};
    struct bytes leader = typed_text(hotshelf_field(entry, "leader"));
    if (leader.data && !address_parse(&shard->leader, leader))
        return -EPROTO;
    hotshelf_items nodes = typed_list(hotshelf_field(entry, "nodes"));
    shard->running_nodes = nodes.count;
    if (nodes.count == 0)
        return 0;
    buffer_rewind(&shard->nodes, 0);
    if (shard->leader.port)
        buffer_append(&shard->nodes, &shard->leader, sizeof shard->leader);
    for (size_t i = 0; i < nodes.count; i++) {
        struct address node = {0};
        struct bytes text = typed_text(&nodes.items[i]);
        if (!text.data || !address_parse(&node, text))
            return -EPROTO;
        if (!address_equal(&node, &shard->leader))
            buffer_append(&shard->nodes, &node, sizeof node);
    }
    return shard->nodes.failed ? -ENOMEM : 0;
}

static int read_slots(struct slot_map *map, size_t place, const hotshelf_value *entry, bool is_new)
{
    hotshelf_items ends = typed_list(hotshelf_field(entry, "slots"));
    map->shards[place].slot_count = 0;
    for (size_t i = 0; i + 1 < ends.count; i += 2) {
        int64_t first = typed_integer(&ends.items[i]);
        int64_t last = typed_integer(&ends.items[i + 1]);
        if (first < 0 || last < first || last >= HASH_SLOTS)
            return -EPROTO;
        map->shards[place].slot_count += (uint32_t)(last - first + 1);
        if (is_new)
            memset(map->owners + first, (int)place, (size_t)(last - first + 1));
    }
    return 0;
}

static int read_shard(struct slot_map *map, const hotshelf_value *entry, bool is_new)
{
    struct bytes name = typed_text(hotshelf_field(entry, "name"));
    size_t place = slot_map_find_name(map, name);
    if (place == NO_SHARD) {
        if (map->count == SHARDS_MAX || name.size == 0 || name.size > SHARD_NAME_MAX)
            return -EPROTO;
        place = map->count++;
        bytes_copy(map->shards[place].name, name);
    }
    struct mapped_shard *shard = &map->shards[place];
    shard->number = typed_integer(hotshelf_field(entry, "number"));
    shard->is_drained = typed_integer(hotshelf_field(entry, "drained")) == 1;
    int error = read_slots(map, place, entry, is_new);
    return error ? error : read_nodes(shard, entry);
}

int slot_map_update(struct slot_map *map, const hotshelf_value *reply)
{
    int64_t version = typed_integer(hotshelf_field(reply, "version"));
    hotshelf_items shards = typed_list(hotshelf_field(reply, "shards"));
    if (version < 0 || shards.count == 0)
        return -EPROTO;
    bool is_remote = typed_integer(hotshelf_field(reply, "remote")) == 1;
    if (is_remote != map->is_remote) /* their versions have nothing to do with each other */
        map->version = 0;
    if (version < map->version && ++map->older_replies < OLDER_REPLIES_MAX)
        return 0;
    map->older_replies = 0;
    bool is_new = version != map->version || map->count == 0;
    if (is_new)
        memset(map->owners, NO_SHARD, sizeof map->owners);
    for (size_t i = 0; i < shards.count; i++) {
        int error = read_shard(map, &shards.items[i], is_new);
        if (error)
            return error;
    }
    map->catalog = slot_map_find_name(map, typed_text(hotshelf_field(reply, "catalog")));
    map->is_remote = is_remote;
    map->version = version;
    return 0;
}

void slot_map_free(struct slot_map *map)
{
    for (size_t i = 0; i < map->count; i++)
        buffer_free(&map->shards[i].nodes);
}
