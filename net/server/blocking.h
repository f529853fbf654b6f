/*
 * Sessions whose next request cannot be answered yet. It stays in their input, and is decoded again
 * when they are woken. There are two kinds:
 *
 *     throttled  the request is a write, and the engine admits none until more has been committed
 *     blocked    its handler has asked to wait, as a blocking read does: see struct wait
 */
#pragma once

#include "net/server/session.h"

/* False if it has been throttled for too long, and the write is to be refused. */
bool blocking_throttle(struct session *session);

/* What to put in the session's next request: null once that has timed out. */
struct wait *blocking_wait_of(struct session *session);

void blocking_block(struct session *session);
void blocking_unblock(struct session *session);

/* Does nothing unless a blocked session has that id. */
void blocking_unblock_by_id(struct server *server, uint64_t id);

/* After engine_commit(): wakes those that the commit or a timeout has set free. */
void blocking_release(struct server *server);

/* Wakes every throttled session and checks every blocked one, even if nothing new is published. */
void blocking_recheck_all(struct server *server);
