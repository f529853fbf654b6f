/*
 * Sessions whose next request cannot be answered yet. It stays in their input, and is decoded again
 * when they are woken. A parked session has a write that the engine does not admit; a watching one
 * has a request whose handler asked to wait (see struct wait).
 */
#pragma once

#include "net/server/session.h"

/* False if it has waited too long. */
bool waiting_park(struct session *session);

/* What to put in the session's next request: null once that has waited all it may. */
struct wait *waiting_offer(struct session *session);
void waiting_watch(struct session *session);
void waiting_stop_watching(struct session *session);

/* Each turn, after engine_commit(): wakes those who need wait no longer. */
void waiting_release(struct server *server);

/* Each second: has them look again, at the time and at the engine. */
void waiting_tick(struct server *server);
