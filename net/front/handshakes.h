/*
 * Shares a front thread between TLS handshakes and established connections. A handshake costs as
 * much as thousands of reads, and anyone who reaches the port can begin one. So each has a
 * deadline, only so many may hold memory, and while there are clients to serve they get a quarter
 * of the time.
 */
#pragma once

#include "net/front/connection.h"

void handshakes_init(struct handshakes *handshakes);
void handshakes_add(struct connection *connection);
void handshakes_remove(struct connection *connection);

/* The `has_step` of a connection's transport. */
void handshakes_note_step(void *owner);

/* In each turn. */
void handshakes_run(struct front *front);

/* When that next has work, or UNSET. */
int64_t handshakes_due_ms(const struct front *front);
