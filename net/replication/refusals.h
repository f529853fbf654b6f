/* Which commands a node cannot run in its present role, and what it says instead. */
#pragma once

#include "engine/command/command.h"

struct server;

/* COMMAND_READ, COMMAND_WRITE or both, for a reader who has asked for that bound on staleness. */
uint16_t refusals_flags(const struct server *server, uint32_t max_staleness_ms);

/* After anything that may change those: works out `refused_flags`, and tells whoever waits. */
void refusals_update(struct server *server);

/* Refuses a command that has one of those flags. */
hotshelf_status refusals_explain(const struct server *server, uint16_t flags,
                                 struct refusal *refusal);
