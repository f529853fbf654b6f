/* The commands that are about the client's own connection. */
#pragma once

#include "engine/command/command.h"

#define REDIS_VERSION "7.2.0" /* whose replies these are; clients choose features by it */

extern const struct command connection_ping, connection_echo, connection_quit, connection_hello,
    connection_auth, connection_select, connection_client, connection_maxstaleness;
