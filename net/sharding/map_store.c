#include "net/sharding/map_store.h"

#include "net/sharding/map_json.h"

#include <errno.h>
#include <inttypes.h>

#define SHARDS "shards/"
#define SWAPS_MAX 20

/* Reading */

struct reading {
    struct shard_map *map;
    bool is_damaged;
    GHashTable *leaders; /* the ids as text, by the shard's name */
    GPtrArray *homes;    /* the name of each node's shard */
};

static void read_election(struct reading *reading, const char *key, const char *text)
{
    const char *slash = strchr(key, '/');
    if (slash && strcmp(slash, "/leader") == 0)
        g_hash_table_insert(reading->leaders, g_strndup(key, (size_t)(slash - key)),
                            g_strdup(text));
    if (!slash || !g_str_has_prefix(slash, "/nodes/"))
        return;
    g_autoptr(json_object) value = json_tokener_parse(text);
    struct map_node node;
    if (map_json_read_node(&node, value)) {
        g_array_append_val(reading->map->nodes, node);
        g_ptr_array_add(reading->homes, g_strndup(key, (size_t)(slash - key)));
    }
}

static void read_entry(void *context, const struct etcd_entry *entry)
{
    struct reading *reading = context;
    if (strcmp(entry->key, "map") == 0) {
        reading->map->revision = entry->revision;
        g_autoptr(json_object) value = json_tokener_parse(entry->value);
        reading->is_damaged = !map_json_read(reading->map, value);
    } else if (strcmp(entry->key, "catalog") == 0) {
        reading->map->catalog_version = g_ascii_strtoll(entry->value, NULL, 10);
    } else if (strcmp(entry->key, "leader") == 0) {
        reading->map->has_unsharded_leader = true;
    } else if (g_str_has_prefix(entry->key, SHARDS)) {
        read_election(reading, entry->key + strlen(SHARDS), entry->value);
    }
}

/* A shard without a leader is still shown with the last one, or else with any of its nodes. */
static void place_nodes(const struct reading *reading, const struct shard_map *last)
{
    struct shard_map *map = reading->map;
    for (size_t number = 0; last && number < SHARDS_MAX; number++)
        if (strcmp(last->shards[number].name, map->shards[number].name) == 0)
            map->shards[number].leader = last->shards[number].leader;
    for (guint i = 0; i < map->nodes->len; i++) {
        struct map_node *node = &g_array_index(map->nodes, struct map_node, i);
        const char *home = g_ptr_array_index(reading->homes, i);
        const char *leader = g_hash_table_lookup(reading->leaders, home);
        if ((node->shard = shard_map_find(map, bytes_of(home))) == NO_SHARD)
            continue;
        struct map_shard *shard = &map->shards[node->shard];
        bool leads = leader && g_ascii_strtoull(leader, NULL, 10) == node->id;
        if (leads || !shard->leader.id)
            shard->leader = *node;
        shard->is_led |= leads;
    }
}

/* Writing */

/* Returns as etcd_commit() does. */
static int swap_map(struct map_store *store, const struct shard_map *map, struct failure *failure)
{
    g_autoptr(json_object) value = map_json_write(map);
    g_autofree char *key = g_strconcat(store->prefix, "map", NULL);
    struct etcd_transaction transaction = {
        .conditions = {{key, map->revision}},
        .changes = {{key, json_object_to_json_string_ext(value, JSON_C_TO_STRING_PLAIN)}}};
    return etcd_commit(store->etcd, &transaction, failure);
}

/* Returns 1 if another node has changed the map meanwhile. A map that is refused is still posted.
 */
static int try_update(struct map_store *store, map_edit *edit, void *context,
                      struct failure *failure)
{
    g_autoptr(shard_map) map = shard_map_create();
    g_autoptr(GHashTable) leaders = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
    g_autoptr(GPtrArray) homes = g_ptr_array_new_with_free_func(g_free);
    struct reading reading = {map, .leaders = leaders, .homes = homes};
    int error = etcd_list(store->etcd, store->prefix, read_entry, &reading, &map->read_ms, failure);
    if (error)
        return error;
    if (reading.is_damaged)
        return fail(failure, -EBADMSG, "%smap in etcd is not hotshelf's", store->prefix);
    shard_map_count_slots(map);
    int edited = edit ? edit(map, context, failure) : 0;
    int swapped = edited > 0 ? swap_map(store, map, failure) : 1;
    if (swapped <= 0)
        return swapped < 0 ? swapped : 1;
    shard_map_count_slots(map);
    g_autoptr(shard_map) last = shard_mailbox_map(store->mailbox);
    place_nodes(&reading, last);
    shard_mailbox_post_map(store->mailbox, g_steal_pointer(&map));
    return MIN(edited, 0);
}

int map_store_update(struct map_store *store, map_edit *edit, void *context,
                     struct failure *failure)
{
    pthread_mutex_lock(&store->lock);
    int result = 1;
    for (int swaps = 0; result == 1 && swaps < SWAPS_MAX; swaps++)
        result = try_update(store, edit, context, failure);
    pthread_mutex_unlock(&store->lock);
    return result == 1 ? fail(failure, -EAGAIN, "others keep changing the map") : result;
}

int map_store_publish_catalog(struct map_store *store, int64_t version, struct failure *failure)
{
    g_autofree char *key = g_strconcat(store->prefix, "catalog", NULL);
    g_autofree char *text = g_strdup_printf("%" PRId64, version);
    pthread_mutex_lock(&store->lock);
    int done =
        etcd_commit(store->etcd, &(struct etcd_transaction){.changes = {{key, text}}}, failure);
    pthread_mutex_unlock(&store->lock);
    return MIN(done, 0);
}
