/*
 * A small populated engine for an input's commands to run on, the same for every input.
 *
 * Most inputs run as one EXEC that is rolled back, which is quick. Big work and the validators
 * cannot run inside that, so some, chosen by their hash, get an engine of their own. There requests
 * wait and tasks run as in the server, and at the end both the state and a replay of its log must
 * pass the validators.
 */
#pragma once

#include "net/protocol/frame.h"

struct database;

struct database *database_begin(struct bytes input, const struct reply_format *format);

/* Binds and runs a request, and checks its reply. Binding spoils the frame's values. */
void database_run(struct database *database, struct frame frame);

void database_end(struct database *database);
