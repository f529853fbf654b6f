/*
 * A private copy of a data directory's state as of one instant. It is made from the files, because
 * a busy writer would lap a reader of its segment long before an export was done.
 */
#pragma once

#include "engine/state.h"
#include "shm/failure.h"

/* With a server running, it has all that was acknowledged before the call, and nothing unshown. */
int instant_load(struct state *state, const char *dir, struct failure *failure);
