/* Turns a handle into one that routes among the shards of its cluster. */
#pragma once

#include "net/client/shards/router.h"

/* Asks a handle's own node. A refusal counts as no. Returns 0 or a negative errno. */
int routing_ask_if_sharded(hotshelf *handle, bool *is_sharded);

/*
 * For a handle from hotshelf_connect(): routes if its node is of a sharded cluster. Commands that
 * are about one node still go to that node. A handle that has yet to log in stays as it is.
 */
int routing_start_if_sharded(hotshelf *handle);

/* Null unless the handle routes. */
struct router *routing_router(const hotshelf *handle);
