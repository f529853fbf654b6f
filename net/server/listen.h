/* The server's two listening sockets: the TCP port, and the Unix socket in the data directory. */
#pragma once

#include "net/server/server.h"

int listen_bind(struct server *server, struct failure *failure);
int listen_start(struct server *server, struct failure *failure);
