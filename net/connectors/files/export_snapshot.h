/*
 * Loads a consistent snapshot of a data directory into private memory. It reads the files, not the
 * shared segment, because a busy writer would overtake a reader long before an export was done.
 */
#pragma once

#include "engine/runtime/offline.h"
#include "shm/base/failure.h"

/*
 * If a server is running, the snapshot has every write acknowledged before the call, and none that
 * readers cannot see yet. Otherwise it has the whole log, and `in_doubt` says whether the last
 * writes may have reached no follower. `max_staleness_ms` is as in hotshelf_options.
 */
int export_snapshot_load(struct offline **data, const char *dir, uint32_t max_staleness_ms,
                         bool *in_doubt, struct failure *failure);
