/* REPLICAOF, ROLE, and the section of INFO on replication. */
#pragma once

#include "net/server/server.h"

extern const struct command roles_replicaof, roles_role;

void roles_describe(struct buffer *out, const struct server *server);
