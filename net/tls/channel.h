/* A socket with or without TLS, for code that waits by poll() and not in a loop. */
#pragma once

#include "net/tls/tls.h"

struct channel {
    int fd;          /* -1 while closed */
    struct tls *tls; /* null for clear text */
};

/* Waits for poll(2) events, through any signals. 0, -ETIMEDOUT or another negative errno. */
int channel_wait(int fd, short events, int64_t timeout_ms);

/*
 * Makes the TLS handshake on a connected socket: as a client of `host` or, with null, as a server.
 * With a null `context` it does nothing. After -ETIMEDOUT it may be called again, to go on.
 */
int channel_secure(struct channel *channel, SSL_CTX *context, const char *host, int64_t timeout_ms);

/*
 * As send() and recv() that never block, with a negative errno. TLS may hold input that the socket
 * no longer has, so wait only after a receive has given -EAGAIN.
 */
int64_t channel_send(const struct channel *channel, struct bytes bytes);
int64_t channel_receive(const struct channel *channel, void *data, size_t size);

/* It sends nothing, so a child process may close what it has inherited. */
void channel_close(struct channel *channel);
