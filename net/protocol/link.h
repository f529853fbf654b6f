/*
 * A client's byte stream to the server: a socket, or a ring pair with the socket as its doorbell.
 */
#pragma once

#include "shm/base/failure.h"
#include "shm/ring/ring.h"

#include <sys/types.h>

struct link {
    int fd; /* -1 while closed */
    struct ring_pair rings;
    pid_t pid;
    int timeout_ms;
    int64_t patience_ms; /* added to it, while a request may be blocking */
    /* Optional, and asked each second of a wait on a socket: whether the wait is in vain. */
    bool (*is_forsaken)(struct link *link);
};

int link_connect_tcp(struct link *link, const char *host, uint16_t port, struct failure *failure);

/* Agrees on a version of the binary protocol, once `fd` and any rings are in place. */
int link_greet(struct link *link);

/*
 * Each runs one command on a new link, and returns 0, the status of a refusal, or a negative errno.
 * `words` end with null. A reply that is text goes to the optional `text`, for free().
 */
int link_ask(struct link *link, const char *const *words, char **text);
int link_log_in(struct link *link, const char *tenant, const char *token);

/* Whether an idle link can still be used: the server has not closed it, and we have not forked. */
bool link_usable(const struct link *link);

/*
 * Sends all of `out`, appending what arrives meanwhile to `in`, so that neither side ever waits for
 * the other to read. With `await`, goes on until something has arrived.
 */
int link_exchange(struct link *link, struct buffer *out, struct buffer *in, bool await);

void link_close(struct link *link);

/* Waits for poll(2) events, through any signals. 0, -ETIMEDOUT or another negative errno. */
int link_wait(int fd, short events, int64_t timeout_ms);
