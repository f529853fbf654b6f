/* `hotshelf cluster rebalance` and `drain`: one move after another, until the plan has none. */
#pragma once

#include "net/client/shards/router.h"

/* Each returns the exit status. */
int slot_mover_rebalance(struct router *router);
int slot_mover_drain(struct router *router, const char *name);
