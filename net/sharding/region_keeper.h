/* A remote follower's thread, which says in etcd what its copy has, and reads its region's map. */
#pragma once

#include "net/sharding/map_store.h"

/* Until the mailbox is closed. Clients reach this node at that host. */
void region_keeper_run(struct map_store *store, const char *host);
