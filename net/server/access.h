/*
 * Who a session is, and what it may run. Without tenants anyone may do anything. Whoever reaches
 * the Unix socket can map the whole segment, so there every read is allowed, even before AUTH.
 */
#pragma once

#include "net/server/session.h"

/* Sets the request's tenant, or refuses with NOAUTH or NOPERM. */
hotshelf_status access_check(const struct session *session, struct request *request,
                             struct refusal *refusal);

hotshelf_status access_refuse_unauthenticated(struct refusal *refusal);

/* Finds the credential that AUTH names, or refuses with WRONGPASS. It is null without tenants. */
hotshelf_status access_verify(const struct session *session, struct bytes name, struct bytes token,
                              const struct credential **credential, struct refusal *refusal);

/* Reloads the tenants. Sessions get their new rights, or are closed if their line has gone. */
void access_reload(struct server *server);
