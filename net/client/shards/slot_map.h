/* A client's copy of CLUSTER MAP. A shard keeps its place in it for as long as the copy lasts. */
#pragma once

#include "engine/values/hash_slot.h"
#include "hotshelf.h"
#include "net/io/address.h"
#include "shm/base/buffer.h"

#define NO_SHARD UINT8_MAX
#define MAP_LAG_MAX_MS 300 /* how old a node's own map may be */

struct mapped_shard {
    char name[SHARD_NAME_MAX + 1];
    int64_t number;
    bool is_drained;
    uint32_t slot_count;
    size_t running_nodes;
    struct address leader; /* with no port if there is none */
    struct buffer nodes;   /* of struct address; the last that it had, if it has none now */
};

struct slot_map {
    int64_t version;
    bool is_remote;         /* it is a far region's, where a leader is only the node to read from */
    uint32_t older_replies; /* in a row */
    size_t count, catalog;
    struct mapped_shard shards[SHARDS_MAX];
    uint8_t owners[HASH_SLOTS]; /* a place in `shards`, or NO_SHARD */
};

/*
 * Takes in a reply, unless that is older than the map. Only a newer one changes `owners`, so what
 * a MOVED has put there is not undone by a node that lags. Returns 0, -EPROTO or -ENOMEM.
 */
int slot_map_update(struct slot_map *map, const hotshelf_value *reply);
void slot_map_free(struct slot_map *map);

/* Each gives a shard's place, or NO_SHARD. */
size_t slot_map_find_name(const struct slot_map *map, struct bytes name);
size_t slot_map_find_number(const struct slot_map *map, int64_t number);
size_t slot_map_find_node(const struct slot_map *map, const struct address *node);

/* Any other shard may be switched off. */
static inline bool slot_map_is_in_use(const struct slot_map *map, size_t place)
{
    const struct mapped_shard *shard = &map->shards[place];
    return !shard->is_drained || shard->slot_count > 0 || place == map->catalog;
}

static inline size_t shard_node_count(const struct mapped_shard *shard)
{
    return shard->nodes.size / sizeof(struct address);
}

static inline const struct address *shard_node(const struct mapped_shard *shard, size_t index)
{
    return (const struct address *)shard->nodes.data + index;
}

/* Appends the shard's nodes as hotshelf_connect_cluster() takes them, with a zero byte. */
void shard_list_nodes(const struct mapped_shard *shard, struct buffer *list);
