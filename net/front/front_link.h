/* The writer's side of a connection that a front thread owns. To a session it is a transport. */
#pragma once

#include "net/front/messages.h"
#include "net/io/loop.h"

#include <openssl/types.h>

struct front_link;

struct front_events {
    struct transport_events transport;
    /* With TLS, one of these comes before any input. The name is empty without a certificate. */
    void (*secured)(void *owner, struct bytes name);
    void (*refused)(void *owner, struct bytes cause);
    void (*asked)(void *owner); /* the front thread waits for a permit, or its denial */
};

/*
 * As transport_open(), with the outbox to a front thread. The socket stays open until after
 * transport_close(). `tls_context` is null for clear text.
 */
struct front_link *front_link_open(struct outbox *outbox, int fd, SSL_CTX *tls_context,
                                   const struct front_events *events, void *owner);

struct transport *front_link_transport(struct front_link *link);

/* For one of the front thread's messages about it. */
void front_link_hear(struct front_link *link, const struct message *message);

/* For a session that has run all that it can: whether one of the next two is worth calling. */
bool front_link_lacks_permit(const struct front_link *link, uint64_t generation);

/* The session must have answered all its input, and its transport must not be sending. */
void front_link_permit(struct front_link *link, const struct read_permit *permit);
void front_link_deny(struct front_link *link);

/*
 * For a session that is ending. Its transport usually says that it is sending only if it can take
 * no more. After this it says so until all has left, the front thread's own replies too.
 */
void front_link_drain(struct front_link *link);

/* The replies that are waiting in the front thread, as far as is known. */
size_t front_link_held_bytes(const struct front_link *link);

/* The last read that the front thread has answered, or null; and when it came. */
const struct command *front_link_last_read(const struct front_link *link, int64_t *came_ns);
