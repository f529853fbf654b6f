#include "net/sharding/map_store.h"

#include "net/election/json_fields.h"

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

static bool read_map(struct shard_map *map, const char *text)
{
    g_autoptr(json_object) value = json_tokener_parse(text);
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

static void read_election(struct reading *reading, const char *key, const char *text)
{
    const char *slash = strchr(key, '/');
    if (slash && strcmp(slash, "/leader") == 0)
        g_hash_table_insert(reading->leaders, g_strndup(key, (size_t)(slash - key)),
                            g_strdup(text));
    if (!slash || !g_str_has_prefix(slash, "/nodes/"))
        return;
    g_autoptr(json_object) value = json_tokener_parse(text);
    struct map_node node = {(uint64_t)json_field_number(value, "node"),
                            .is_healthy = json_field_number(value, "unhealthy") == 0};
    if (node.id && address_parse(&node.address, bytes_of(json_field_text(value, "address")))) {
        g_array_append_val(reading->map->nodes, node);
        g_ptr_array_add(reading->homes, g_strndup(key, (size_t)(slash - key)));
    }
}

static void read_entry(void *context, const struct etcd_entry *entry)
{
    struct reading *reading = context;
    if (strcmp(entry->key, "map") == 0) {
        reading->map->revision = entry->revision;
        reading->is_damaged = !read_map(reading->map, entry->value);
    } else if (strcmp(entry->key, "catalog") == 0) {
        reading->map->catalog_version = g_ascii_strtoll(entry->value, NULL, 10);
    } else if (strcmp(entry->key, "leader") == 0) {
        reading->map->has_unsharded_leader = true;
    } else if (g_str_has_prefix(entry->key, SHARDS)) {
        read_election(reading, entry->key + strlen(SHARDS), entry->value);
    }
}

static void count_slots(struct shard_map *map)
{
    for (size_t number = 0; number < SHARDS_MAX; number++)
        map->shards[number].slots = 0;
    for (size_t slot = 0; slot < HASH_SLOTS; slot++)
        if (map->owners[slot] != NO_SHARD)
            map->shards[map->owners[slot]].slots++;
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

/* Returns as etcd_commit() does. */
static int swap_map(struct map_store *store, const struct shard_map *map, struct failure *failure)
{
    g_autoptr(json_object) value = json_object_new_object();
    add_number(value, "version", map->version);
    add_number(value, "cluster", map->cluster);
    add_number(value, "catalog", map->catalog);
    json_object *shards = json_object_new_array();
    for (uint8_t number = 0; number < SHARDS_MAX; number++)
        if (map->shards[number].name[0])
            json_object_array_add(shards, write_shard(map, number));
    json_object_object_add(value, "shards", shards);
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
    count_slots(map);
    int edited = edit ? edit(map, context, failure) : 0;
    int swapped = edited > 0 ? swap_map(store, map, failure) : 1;
    if (swapped <= 0)
        return swapped < 0 ? swapped : 1;
    count_slots(map);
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
