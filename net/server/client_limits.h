/* The limits on all clients together: how many there may be, and the memory of their buffers. */
#pragma once

#include "net/server/session.h"

#define CLIENT_LIMITS_CONNECTIONS 20000
#define CLIENT_LIMITS_DEFAULT_MEMORY (2 * GIB)

/* CLIENT_LIMITS_CONNECTIONS, or fewer so as to leave descriptors for the log and checkpoints. */
uint32_t client_limits_connections(void);

/* Whether a socket that has just been accepted may stay. If not, it has been told why. */
bool client_limits_admit(struct server *server, int fd);

/* After a session's buffers have changed. Beyond the limit, the largest session is dropped. */
void client_limits_count_memory(struct session *session);
