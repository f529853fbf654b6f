/*
 * Runs clients' requests. Up to ENGINE_PREFETCH_MAX of them are decoded at a time, their memory is
 * prefetched together, and then they run in order.
 */
#pragma once

#include "net/server/session.h"

struct dispatcher *dispatcher_create(void);
void dispatcher_destroy(struct dispatcher *dispatcher);

/* Serves ready sessions for a bounded time. */
void dispatch_turn(struct server *server);

/*
 * Runs the requests that a session queued after MULTI, replying to each, until the transaction
 * fails. Its reads see the `latest` state, or else the published one.
 */
void dispatch_queued(struct session *session, bool latest, struct reply *reply);

/* Discards a transaction whose EXEC is refused, and expects its BOARD.RECORDs to be sent again. */
void dispatch_refuse_transaction(struct session *session);

/* Each second. */
void dispatch_tick(struct server *server);
