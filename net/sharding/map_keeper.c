#include "net/sharding/map_keeper.h"

#include "engine/domains/shard/shard_commands.h"
#include "net/sharding/map_edits.h"

#define READ_EVERY_MS 500
#define REST_MS 50 /* between reads, however many are wanted */
#define JOIN_MAX_MS 5000

static int join(struct peers *peers, const struct shard_map *map, const char *name)
{
    peers_begin(peers, shard_join.opcode);
    peers_add_number(peers, map->cluster);
    peers_add_number(peers, shard_map_find(map, bytes_of(name)));
    peers_add_number(peers, map->catalog);
    const hotshelf_value *reply;
    return peers_call(peers, PEERS_SELF, JOIN_MAX_MS, &reply);
}

static int take_round(struct peers *peers, struct map_store *store)
{
    struct map_member own = {store->mailbox->name, shard_mailbox_status(store->mailbox)};
    int error = map_store_update(store, own.status.leads ? map_enter : NULL, &own, &peers->failure);
    if (error || !own.status.leads)
        return error;
    g_autoptr(shard_map) map = shard_mailbox_map(store->mailbox);
    if (!own.status.has_joined)
        return join(peers, map, own.name);
    const struct shard_state *state = &own.status.state;
    return state->number == state->catalog_number && state->catalog_version != map->catalog_version
               ? map_store_publish_catalog(store, state->catalog_version, &peers->failure)
               : 0;
}

bool map_keeper_rest(struct shard_mailbox *mailbox)
{
    return shard_mailbox_sleep(mailbox, REST_MS) &&
           shard_mailbox_await_wish(mailbox, READ_EVERY_MS - REST_MS);
}

void map_keeper_run(struct peers *peers, struct map_store *store)
{
    do
        shard_mailbox_post_trouble(store->mailbox, 0,
                                   take_round(peers, store) ? peers->failure.text : "");
    while (map_keeper_rest(store->mailbox));
}
