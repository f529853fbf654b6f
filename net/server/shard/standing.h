/*
 * A shard's standing in its cluster. Its data is withheld from clients until it has joined, has the
 * catalog's changes, and agrees with the map.
 */
#pragma once

#include "net/server/server_state.h"

#define STANDING_PROMOTED                                                                          \
    "this node has been promoted; once `hotshelf cluster promote` has finished, restart it "       \
    "without --remote and --follow"

/* Before the first turn. */
void standing_watch(struct server *server);

/* After each commit, before replies leave: reads the mailbox, posts to it, and wakes the stalled.
 */
void standing_advance(struct server *server);

static inline bool standing_is_withheld(const struct server *server)
{
    return server->shard.why_withheld.text[0];
}
