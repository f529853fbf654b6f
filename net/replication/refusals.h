/* Which commands a node cannot run in its present role, and what it replies instead. */
#pragma once

#include "engine/command/command.h"

struct replication;

/* Those of COMMAND_READ and COMMAND_WRITE that it refuses, for that bound on staleness. */
uint16_t refusals_flags(const struct replication *replication, uint32_t max_staleness_ms);

/* After anything that may change those: updates the server's status, and wakes who is affected. */
void refusals_update(struct replication *replication);

/* Refuses a command that has one of those flags. */
hotshelf_status refusals_explain(const struct replication *replication, uint16_t flags,
                                 struct refusal *refusal);

/* Why the engine admits no write, or null if replication is not the cause. */
const char *refusals_why_writes_wait(const struct replication *replication);
