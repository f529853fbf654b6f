/*
 * A sharded cluster's keys in etcd, under /hotshelf/CLUSTER/:
 *
 *     map            the shards and their slots, as JSON; it changes only by compare-and-swap
 *     catalog        the catalog's version, which a returning shard must have before it serves
 *     shards/NAME/   each shard's election: see net/election/registry.h
 */
#pragma once

#include "net/election/etcd.h"
#include "net/routing/shard_mailbox.h"

/* Any thread may use it. Every call blocks. */
struct map_store {
    struct shard_mailbox *mailbox;
    struct etcd *etcd;
    char *prefix;
    pthread_mutex_t lock;
};

/* Changes a map that has just been read. Returns 1 if it has, 0 if not, or an error. */
typedef int map_edit(struct shard_map *map, void *context, struct failure *failure);

/*
 * Reads the map, and stores what the optional `edit` makes of it, over again until nobody else has
 * come between. Then posts it to the mailbox. After an error the change may yet be applied.
 */
int map_store_update(struct map_store *store, map_edit *edit, void *context,
                     struct failure *failure);

int map_store_publish_catalog(struct map_store *store, int64_t version, struct failure *failure);
