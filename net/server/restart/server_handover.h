/*
 * A planned restart, in which the process executes its own program again, and hands that its
 * segment, its files, its listening sockets and its connections. Nothing is loaded or written, and
 * all was synced before, so a crash at any point is like a crash of an idle server.
 */
#pragma once

#include "shm/base/handover.h"

struct server;

/* Has server_run() return with the server paused, unless that is called off: see pause.h. */
void server_request_restart(struct server *server);
bool server_is_paused(const struct server *server);

/*
 * The predecessor is paused, and fit only to be closed afterwards. The successor has had
 * server_create(), and this takes the place of server_recover(). Replication comes in between these
 * two, and then the successor calls server_listen().
 */
void server_hand_over(struct server *server, struct handover *handover);
void server_hand_over_sessions(struct server *server, struct handover *handover);
