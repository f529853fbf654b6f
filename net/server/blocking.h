/*
 * Sessions whose next request cannot be answered yet. It stays in their input, and is decoded again
 * when they are woken. There are three kinds:
 *
 *     throttled  the request is a write, and the engine admits none until more has been committed
 *     blocked    its handler has asked to wait, as a blocking read does: see struct wait
 *     stalled    on a shard: it waits for stock, a move, the map or an errand
 *
 * A blocking pop also has a place in the line of each of its keys: see watched_keys.h. It is woken
 * once a member of one of them is published, so other writes cost it nothing. Only then does it
 * pop, so a client that leaves while that member is being synced takes nothing with it.
 *
 * A read may also make a long reply in slices, with a turn for each. The server offers that by
 * giving it a wait that has `takes_slices`. The handler replies a part, asks to wait, and returns
 * OK. The parts are kept aside until the last has been made. A refusal drops them, as does
 * command_wait(), and to have the handler start over the server clears the wait's `is_over`. An
 * empty part says that the next must come from disk, so the handler is not run again at once.
 */
#pragma once

#include "net/server/session.h"

#define BLOCKING_FRESH_WAIT ((struct wait){.most_ms = UNSET, .takes_slices = true})

/* False if it has been throttled for too long, and the write is to be refused. */
bool blocking_throttle(struct session *session);

/* In an interlude: throttles it, with no timeout, until the next blocking_recheck_all(). */
void blocking_postpone(struct session *session);

/* What to put in the session's next request: null once that has timed out. */
struct wait *blocking_wait_of(struct session *session);

/*
 * After a run that has asked to wait, or that follows a slice; its reply is in `out` from `start`
 * on. A slice is moved from there, and after the last one the whole reply is in the backlog.
 */
void blocking_gather_slice(struct session *session, size_t start, hotshelf_status status);

/* When the engine has been reopened, and may have other data than the slices were made from. */
void blocking_restart_slices(struct server *server);

void blocking_stall(struct session *session);
void blocking_wake_stalled(struct server *server);

void blocking_block(struct session *session);
void blocking_unblock(struct session *session);

/* When a blocking pop has its reply, or will never run again. Any other request is left alone. */
void blocking_end_pop(struct session *session);

/* Has every blocking pop run again, in its place, as the node's role may have changed. */
void blocking_wake_pops(struct server *server);

/* Does nothing unless a blocked session has that id. */
void blocking_unblock_by_id(struct server *server, uint64_t id);

/* After engine_commit(): wakes those that the commit or a timeout has set free. */
void blocking_release(struct server *server);

/* Wakes the throttled and the stalled, and checks the blocked, even if nothing new is published. */
void blocking_recheck_all(struct server *server);
