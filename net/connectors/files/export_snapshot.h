/*
 * A private copy of a data directory's state as of one instant. It is made from the files, because
 * a busy writer would lap a reader of its segment long before an export was done.
 */
#pragma once

#include "engine/runtime/offline.h"
#include "shm/base/failure.h"

/*
 * With a server running, it has all that was acknowledged before the call, and nothing unshown.
 * With none it has the whole log, and is `in_doubt` if the last writes may have reached no
 * follower. `max_staleness_ms` is as in hotshelf_options.
 */
int instant_load(struct offline **data, const char *dir, uint32_t max_staleness_ms, bool *in_doubt,
                 struct failure *failure);
