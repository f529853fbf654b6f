/*
 * The notices of who has administered or defined what, and of who has been turned away. None has a
 * token, a user's name, or a word that a client may have sent in place of a tenant's name.
 */
#pragma once

#include "engine/command/command.h"

struct server;
struct session;

/* `request` is null if the command was refused before it could run. */
void audit_command(const struct session *session, const struct command *command,
                   const struct request *request, hotshelf_status status);

/* The same for one inside a source's message. */
void audit_nested(const struct session *session, const struct command *command,
                  const struct request *request, hotshelf_status status);

void audit_failed_login(const struct session *session, struct bytes tenant);
void audit_failed_handshake(const struct session *session, struct bytes cause);

/* Each second. */
void audit_tick(struct server *server);
