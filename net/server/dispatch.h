/* Runs clients' requests: a window of them is decoded, prefetched for, and then run in order. */
#pragma once

#include "net/server/session.h"

struct window *window_create(void);
void window_destroy(struct window *window);

/* Serves ready sessions for a bounded time. */
void dispatch_turn(struct server *server);

/* Runs the requests that a session queued after MULTI, replying to each. Stops if room runs out. */
void dispatch_queued(struct session *session, struct reply *reply);

/* For an EXEC that is refused, before its transaction ends: its records may be sent again. */
void dispatch_refuse_queued(struct session *session);

/* Each second. */
void dispatch_tick(struct server *server);
