/* The limits on all clients together: how many there are, and how much the server holds for them.
 */
#pragma once

#include "net/server/session.h"

#define CLIENT_LIMITS_CONNECTIONS 20000
#define CLIENT_LIMITS_DEFAULT_MEMORY (2 * GIB)

/* Fewer than CLIENT_LIMITS_CONNECTIONS, if that would leave the log and checkpoints no descriptors.
 */
uint32_t client_limits_connections(void);

/* Whether a socket that has just been accepted may stay. If not, it has been told why. */
bool client_limits_admit(struct server *server, int fd);

/* After a session's buffers have changed. Beyond the limit, the largest session is broken off. */
void client_limits_count_memory(struct session *session);
