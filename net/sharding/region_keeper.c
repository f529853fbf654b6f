#include "net/sharding/region_keeper.h"

#include "net/io/time.h"
#include "net/sharding/map_json.h"
#include "net/sharding/map_keeper.h"
#include "net/sharding/region_map.h"

#include <errno.h>
#include <inttypes.h>

#define LEASE_SECONDS 3
#define RENEW_AFTER_MS 400

struct region_keeper {
    struct map_store *store;
    const char *host;
    struct etcd_lease lease;
    char *announced; /* under that lease; or null */
    struct failure failure;
};

static json_object *write_claim(const struct region_keeper *keeper, const struct shard_status *own)
{
    g_autoptr(shard_map) claim = shard_map_create();
    claim->version = 1;
    claim->cluster = own->state.cluster;
    claim->catalog = own->state.catalog_number;
    struct map_shard *shard = &claim->shards[own->state.number];
    shard->version = own->state.map_version;
    g_strlcpy(shard->name, keeper->store->mailbox->name, sizeof shard->name);
    for (uint16_t slot = 0; slot < HASH_SLOTS; slot++)
        if (slot_set_has(&own->slots, slot))
            claim->owners[slot] = (uint8_t)own->state.number;
    struct map_node node = {own->node, .is_healthy = own->is_fresh};
    address_set(&node.address, bytes_of(keeper->host), own->port);
    json_object *value = map_json_write(claim);
    map_json_add_node(value, &node);
    return value;
}

static int keep_lease(struct region_keeper *keeper)
{
    struct etcd *etcd = keeper->store->etcd;
    if (keeper->lease.id && time_steady_ms() - keeper->lease.renewed_ms < RENEW_AFTER_MS)
        return 0;
    int error = keeper->lease.id ? etcd_renew(etcd, &keeper->lease, &keeper->failure) : -ENOENT;
    if (error != -ENOENT)
        return error;
    g_clear_pointer(&keeper->announced, g_free);
    return etcd_grant(etcd, LEASE_SECONDS, &keeper->lease, &keeper->failure);
}

static int announce(struct region_keeper *keeper, const struct shard_status *own)
{
    int error = keep_lease(keeper);
    g_autoptr(json_object) value = write_claim(keeper, own);
    const char *text = json_object_to_json_string_ext(value, JSON_C_TO_STRING_PLAIN);
    if (error || g_strcmp0(text, keeper->announced) == 0)
        return error;
    g_autofree char *key =
        g_strdup_printf("%s" REGION_NODES "%" PRIu64, keeper->store->prefix, own->node);
    struct etcd_transaction transaction = {.changes = {{key, text, keeper->lease.id}}};
    int done = etcd_commit(keeper->store->etcd, &transaction, &keeper->failure);
    g_free(keeper->announced);
    keeper->announced = done > 0 ? g_strdup(text) : NULL;
    return MIN(done, 0);
}

static int take_round(struct region_keeper *keeper)
{
    struct shard_status own = shard_mailbox_status(keeper->store->mailbox);
    int error = own.has_joined ? announce(keeper, &own) : 0;
    return error ? error : region_map_read(keeper->store, own.state.cluster, &keeper->failure);
}

void region_keeper_run(struct map_store *store, const char *host)
{
    struct region_keeper keeper = {store, host};
    do
        shard_mailbox_post_trouble(store->mailbox, 0,
                                   take_round(&keeper) ? keeper.failure.text : "");
    while (map_keeper_rest(store->mailbox));
    if (keeper.lease.id)
        etcd_revoke(store->etcd, &keeper.lease, &keeper.failure);
    g_free(keeper.announced);
}
