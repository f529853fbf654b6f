/*
 * The server's loop. Each pass waits for events, commits, runs background tasks and then a turn of
 * requests, and commits again. Each commit sends the replies that it has made safe to send.
 */
#pragma once

#include "net/server/server.h"

/*
 * After server_listen(): serves until `stop_fd` is readable, then lets what was accepted finish. It
 * also returns once it has paused for a restart: see restart/server_handover.h.
 */
int server_run(struct server *server, int stop_fd, struct failure *failure);
