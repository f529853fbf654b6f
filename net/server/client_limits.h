/* The limits on all clients together: how many there are, and how much the server holds for them.
 */
#pragma once

#include "net/server/session.h"

#define CROWD_CONNECTIONS_MAX 20000
#define CROWD_DEFAULT_MEMORY (2 * GIB)

/* Fewer than CROWD_CONNECTIONS_MAX, if that would leave the log and checkpoints no descriptors. */
uint32_t crowd_connections_max(void);

/* Whether a socket that has just been accepted may stay. If not, it has been told why. */
bool crowd_admits(struct server *server, int fd);

/* After a session's buffers have changed. Beyond the limit, the largest session is broken off. */
void crowd_weigh(struct session *session);
