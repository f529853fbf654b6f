/*
 * An interlude is a pass of the server's loop in the middle of a long request, whose handler has
 * yielded (see pacer.h). It answers other sessions' reads from the published view, and keeps the
 * lease. It writes, commits and publishes nothing, and runs no task. So nobody sees a part of the
 * long request, which goes on with the very state and time that it had, and can still roll back.
 *
 * Whatever else a session asks for is postponed until the long request ends: a write, an
 * administrator's command, a read that must see its session's unpublished write, or a second long
 * read. So are a stop and a reload of the tenants.
 *
 * The loop's callbacks do run, so none may touch the engine's data, or what a handler has in hand.
 */
#pragma once

#include "engine/runtime/requests.h"
#include "net/server/session.h"

/* Before a request's first interlude, and after the request. */
void interludes_begin(struct session *session, bool of_write);
void interludes_end(struct session *session);

/* Around the turn of an interlude. The first takes in events, and the second sends replies. */
struct engine_suspension interlude_open(struct server *server, bool of_write);
void interlude_close(struct server *server, const struct engine_suspension *suspension);
