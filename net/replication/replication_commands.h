/* The commands that change which node leads. */
#pragma once

#include "engine/command/command.h"

struct replication;

extern const struct command replication_replicaof, replication_failover, replication_wait,
    replication_region_promote;

/* After each commit: wakes a REGION.PROMOTE that can now be answered. */
void replication_commands_advance(struct replication *replication);
