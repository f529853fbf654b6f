/*
 * Supervises `hotshelf image`, the process that makes the image of the checkpoint in force. It is
 * started once for each checkpoint, and killed if it is in the way of anything.
 */
#pragma once

#include "net/server/server_state.h"

/* After each commit, and by `image_due_ms` at the latest. */
void image_process_advance(struct server *server);

/* Whether one is running, or is about to. */
bool image_process_is_pending(const struct server *server);

/* Kills one that is running, and waits for it. */
void image_process_close(struct server *server);
