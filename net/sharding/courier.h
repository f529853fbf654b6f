/*
 * Carries one of a leader's conversations with the other shards. The engine makes every message and
 * every decision: see engine/domains/shard. A message leaves as the reply to a write, and so only
 * once all that it rests on is durable. Any of them may be lost or repeated.
 */
#pragma once

#include "engine/domains/shard/shard_commands.h"
#include "net/sharding/map_store.h"
#include "net/sharding/peers.h"

/* Until the mailbox is closed. */
void courier_run(struct peers *peers, struct map_store *store, enum shard_channel channel);
