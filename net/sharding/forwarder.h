/* Carries out errands, one at a time: see net/routing/errand.h. */
#pragma once

#include "net/sharding/map_store.h"
#include "net/sharding/peers.h"

/* Until the mailbox is closed. Emergencies have a thread of their own, so never wait for others. */
void forwarder_run(struct peers *peers, struct map_store *store, bool takes_emergencies);
