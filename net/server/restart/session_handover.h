/*
 * Hands sessions over, with all that a client could notice: its unread requests and unsent replies,
 * its login and settings, and an open MULTI. A request that was waiting is run again, as if new.
 */
#pragma once

#include "net/server/server_state.h"

/* The loop is frozen, and no reply is deferred. */
void sessions_give(struct server *server, struct handover *handover);

void sessions_take_over(struct server *server, struct handover *handover);
