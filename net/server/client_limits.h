/*
 * The limits on all clients together: how many there may be, and the memory of their buffers.
 *
 * A session's requests wait while it has `out_limit` bytes of replies unsent, so a client that
 * reads more slowly than it asks costs little memory. But one that writes a whole pipeline before
 * it reads would then wait for ever. So the limit keeps doubling while a client reads nothing,
 * until its pipeline has run or the memory of all clients is used up. Any reading resets it.
 */
#pragma once

#include "net/server/session.h"

#define CLIENT_LIMITS_CONNECTIONS 20000
#define CLIENT_LIMITS_DEFAULT_MEMORY (2 * GIB)

/* How many descriptors clients may take, which leaves some for the log and checkpoints. */
uint32_t client_limits_descriptors(uint32_t front_threads);

static inline bool client_limits_have_descriptor(const struct server *server)
{
    return server->connections + server->ring_fds < server->descriptors_max;
}

/* Whether a socket that has just been accepted may stay. If not, it has been told why. */
bool client_limits_admit(struct server *server, int fd);

/* For a session whose next request cannot run: its limit will be raised, if that is the cause. */
void client_limits_note_backlog(struct session *session);

/* At the server's `next_raise_ms`. */
void client_limits_raise_output(struct server *server);

/* After a session's buffers have changed. Beyond the limit, the largest session is dropped. */
void client_limits_count_memory(struct session *session);
