/* TLS as a layer over a socket's transport. Its owner sees clear text, and the usual callbacks. */
#pragma once

#include "net/io/loop.h"
#include "net/tls/tls.h"

/*
 * As transport_open(), and it takes over `tls` too. If that has yet to make its handshake,
 * `has_step` is called back whenever tls_transport_step() has work. A step is slow, so the owner
 * chooses when.
 */
struct transport *tls_transport_open(struct loop *loop, int fd, struct tls *tls,
                                     const struct transport_events *events,
                                     void (*has_step)(void *owner), void *owner);

/*
 * -EAGAIN until the handshake is over. What came behind it is then given to `received` at once.
 * After any other error, what is received is dropped.
 */
int tls_transport_step(struct transport *transport);
