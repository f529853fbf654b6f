/* The commands that change which node leads. */
#pragma once

#include "engine/command/command.h"

extern const struct command replication_replicaof, replication_failover, replication_wait;
