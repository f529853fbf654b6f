/* `hotshelf cluster status`. */
#pragma once

#include "net/client/shards/router.h"

/* Prints a line for each shard, and returns the exit status. */
int cluster_status_print(struct router *router);
