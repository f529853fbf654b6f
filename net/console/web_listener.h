/* The console's port, with HTTP or HTTPS. */
#pragma once

#include "net/console/web_server.h"
#include "net/tls/tls_files.h"

#include <netdb.h>

#define WEB_DAEMONS_MAX 8

/* libmicrohttpd cannot change its certificate, so each reload starts another of these. */
struct web_daemon {
    struct MHD_Daemon *daemon; /* or null */
    char *cert, *key;
};

struct web_listener {
    struct web_server *web;
    const struct tls_paths *tls;
    int fd;
    uint16_t port;
    /* The first takes new connections. The others go on with those that they have. */
    struct web_daemon daemons[WEB_DAEMONS_MAX];
    GArray *newcomers; /* of connections whose first byte is yet to come */
};

int web_listener_open(struct web_listener *listener, struct web_server *web,
                      const struct addrinfo *address, const struct tls_paths *tls,
                      struct failure *failure);
void web_listener_close(struct web_listener *listener);

/* If it fails, the old certificate stays in use. */
int web_listener_reload(struct web_listener *listener, struct failure *failure);

/* Waits up to so long, and serves what has come. */
void web_listener_run(struct web_listener *listener, int timeout_ms);
