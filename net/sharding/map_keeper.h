/* Reads the map over and over. On a leader, it also has the shard join and stay in the map. */
#pragma once

#include "net/sharding/map_store.h"
#include "net/sharding/peers.h"

/* Until the mailbox is closed. */
void map_keeper_run(struct peers *peers, struct map_store *store);

/* Waits until the map is to be read again. False if the mailbox has been closed. */
bool map_keeper_rest(struct shard_mailbox *mailbox);
