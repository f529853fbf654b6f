/* The commands by which a connection to a shard says how its requests are to be routed. */
#pragma once

#include "engine/command/command.h"

extern const struct command routing_readonly, routing_readwrite, routing_forward, routing_drain;

/* The refusal of a node that is no shard, in Redis's words. */
hotshelf_status routing_refuse_lone(struct call *call);
