/*
 * The relay: a process beside the server that streams the log to followers, a thread for each.
 *
 * It learns how far the log has come from the segment, reads the batches from the files, and
 * reports each ack to the server. It has no state of its own, so it can be killed at any time.
 */
#pragma once

#include "shm/base/failure.h"

/* The whole process. It returns only if it fails. */
int relay_run(struct failure *failure);
