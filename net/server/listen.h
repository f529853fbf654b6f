/* The server's two listening sockets: the TCP port, and the Unix socket in the data directory. */
#pragma once

#include "net/server/server_options.h"

struct sockaddr;

bool listen_is_loopback(const struct sockaddr *address);

/* Fails, before anything has been made, for an address that is unknown or must not be used. */
int listen_resolve(struct server *server, struct failure *failure);

int listen_bind(struct server *server, struct failure *failure);

/* Binds another socket to the same address. A port of zero is replaced by the one chosen. */
int listen_bind_port(struct server *server, uint16_t *port, int *fd, struct failure *failure);

/* A successor has both sockets already. */
int listen_start(struct server *server, struct failure *failure);

#define LISTEN_NEEDS_TLS                                                                           \
    "is beyond loopback, where tokens and data would cross the network in clear text; give "       \
    "--tls-cert-file and --tls-key-file, or else --plaintext"
