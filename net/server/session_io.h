/* Creates and destroys sessions, and moves their bytes through a socket or a pair of rings. */
#pragma once

#include "net/server/session.h"

/* Takes over an accepted socket. */
void session_open(struct server *server, int fd, bool local);

/* The same, whatever the limits. Without memory, it closes the socket and gives null. */
struct session *session_create(struct server *server, int fd, bool local);

/* The first ready session that can run a request, with its input brought up to date; or null. */
struct session *session_next_ready(struct server *server);

/* Its input has no further request. Takes it off the ready queue until more comes. */
void session_await_input(struct session *session);

/* From the first to the second, the session is not run, flushed or destroyed. */
void session_interrupt(struct session *session);
void session_resume(struct session *session);

/* After each commit: sends what the dirty sessions may send, and destroys the finished ones. */
void sessions_flush(struct server *server);

void sessions_destroy(struct server *server);
