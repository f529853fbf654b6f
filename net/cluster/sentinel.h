/* Each node of a cluster answers as a Redis Sentinel would, so that stock clients find the leader.
 */
#pragma once

#include "engine/command.h"

extern const struct command sentinel_command;

/* Refuses, as any unknown command is refused, unless the server is in a cluster. */
hotshelf_status sentinel_require_cluster(struct call *call);
