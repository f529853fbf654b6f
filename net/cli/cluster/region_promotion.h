/*
 * `hotshelf cluster promote`. Each step may be repeated, and until the last no node will start as
 * part of a cluster:
 *
 *  1. Each shard's best copy leads. It pauses its coupons, and hands back the stock that it holds.
 *  2. Each slot is given to one shard, and the others delete its keys.
 *  3. Each shard reports to the catalog, which so lends nothing that any copy knows to be spent.
 *  4. Each shard is told that all agree.
 */
#pragma once

#include "net/client/shards/router.h"

struct promotion_consent {
    bool is_confirmed; /* else nothing changes */
    bool loses_slots;  /* those that are whole on no shard begin again, empty */
};

/* Returns an exit status. */
int region_promote(struct router *router, struct promotion_consent consent);
