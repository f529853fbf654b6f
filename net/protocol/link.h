/*
 * A client's byte stream to the server: a socket, or a ring pair with the socket as its doorbell.
 */
#pragma once

#include "engine/values/status.h"
#include "net/tls/channel.h"
#include "shm/base/failure.h"
#include "shm/ring/ring.h"

#include <sys/types.h>

struct link {
    struct channel channel;
    SSL_CTX *tls_context; /* borrowed; null for clear text */
    struct ring_pair rings;
    pid_t pid;
    int timeout_ms;
    int64_t patience_ms; /* added to it, while a request may be blocking */
    /* Optional, and asked each second of a wait on a socket: whether the wait is in vain. */
    bool (*is_forsaken)(struct link *link);
};

int link_connect_tcp(struct link *link, const char *host, uint16_t port, struct failure *failure);

/* The same without link_greet(), so that it can carry RESP. */
int link_connect_for_resp(struct link *link, const char *host, uint16_t port,
                          struct failure *failure);

/* Whether these first bytes from a server are the line by which it turns a connection away. */
bool link_read_refusal(struct bytes said, struct refusal *refusal);

/* Agrees on a version of the binary protocol, once the socket and any rings are in place. */
int link_greet(struct link *link);

/*
 * Each runs one command on a new link, and returns 0, the status of a refusal, or a negative errno.
 * `words` end with null. A reply that is text goes to the optional `text`, for free().
 */
int link_ask(struct link *link, const char *const *words, char **text);
int link_log_in(struct link *link, const char *tenant, const char *token);

/* The same for any reply, which is the first of `values` and points into `in`. Both start empty. */
int link_call(struct link *link, const char *const *words, struct buffer *in,
              struct buffer *values);

/* Whether an idle link can still be used: the server has not closed it, and we have not forked. */
bool link_usable(const struct link *link);

/*
 * Sends all of `out`, appending what arrives meanwhile to `in`, so that neither side ever waits for
 * the other to read. With `await`, goes on until something has arrived.
 */
int link_exchange(struct link *link, struct buffer *out, struct buffer *in, bool await);

void link_close(struct link *link);
