/* A cluster's shards, slots and nodes, as etcd had them at one instant. Once posted, it is fixed.
 */
#pragma once

#include "engine/values/hash_slot.h"
#include "net/io/address.h"
#include "shm/base/buffer.h"

#include <glib.h>
#include <stdatomic.h>

#define NO_SHARD 0xff

struct map_node {
    uint64_t id;
    struct address address;
    uint8_t shard;
    bool is_healthy;
};

struct map_shard {
    char name[SHARD_NAME_MAX + 1]; /* empty if no shard has this number */
    uint64_t log_id;               /* of the only data that may become this shard */
    int64_t version;               /* of the map in which its slots last changed */
    bool is_drained;
    int64_t move; /* its last move that has been decided. A decision is never changed */
    bool has_moved;

    /* These are not in the stored map. */
    uint32_t slots;
    struct map_node leader; /* the last that was known; its id is zero if there has been none */
    bool is_led;
};

struct shard_map {
    atomic_uint references; /* GLib's counters would hide the order of threads from TSan */
    int64_t version;        /* zero if etcd has no map */
    int64_t cluster, catalog;
    struct map_shard shards[SHARDS_MAX];
    uint8_t owners[HASH_SLOTS];

    /* These are not in the stored map. */
    int64_t read_ms, revision;
    int64_t catalog_version; /* as the catalog's leader last published it */
    bool has_unsharded_leader;
    GArray *nodes; /* of struct map_node */
};

/* It is empty, and has one reference. Any thread may add and drop those. Null is ignored. */
struct shard_map *shard_map_create(void);
struct shard_map *shard_map_ref(struct shard_map *map);
void shard_map_unref(struct shard_map *map);

typedef struct shard_map shard_map; /* for g_autoptr() */
G_DEFINE_AUTOPTR_CLEANUP_FUNC(shard_map, shard_map_unref)

/* A shard's number, or NO_SHARD. */
uint8_t shard_map_find(const struct shard_map *map, struct bytes name);

/* The first run of slots with one owner, from that slot on. False if there is none. */
bool shard_map_next_range(const struct shard_map *map, uint32_t from, struct slot_range *range);

/* Sets each shard's `slots` by `owners`. */
void shard_map_count_slots(struct shard_map *map);

/* A bit for each shard that is in use. One that is drained and has no slots may be switched off. */
uint64_t shard_map_in_use(const struct shard_map *map);

/* Appends the names of the shards with those bits, with commas between them. */
void shard_map_name_each(const struct shard_map *map, uint64_t shards, struct buffer *out);

bool shard_name_is_valid(const char *name);
