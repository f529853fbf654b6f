/*
 * Brings a server to where it can be handed over. It first waits, serving as usual, until no big
 * work is under way. Then it runs no more requests, until all that it has done is synced and
 * published. If either takes too long, the restart is called off, and the server goes on.
 */
#pragma once

#include "net/server/server_state.h"

/* After each commit, and by `restart.due_ms` at the latest. */
void pause_advance(struct server *server);

static inline bool pause_holds_requests(const struct server *server)
{
    return server->restart.stage == RESTART_PAUSING;
}
