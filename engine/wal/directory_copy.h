/* Copies a data directory, verifying every checksum: for a backup, or to salvage a prefix. */
#pragma once

#include "engine/wal/recovery.h"

/*
 * An empty file, which says that the original may have gone on since: see engine/runtime/id_skip.h.
 */
#define COPY_MARKER_NAME "copied"

/* Where to stop. A checkpoint that is cut is followed by no batch. */
struct copy_limit {
    uint64_t records_size; /* of the checkpoint */
    uint64_t last_batch;
    bool drops_damaged_events; /* and those before them, as if they were gone */
};

#define COPY_ALL ((struct copy_limit){UINT64_MAX, UINT64_MAX})

/*
 * `to` is empty, and a server may be running on `from`. Every file is synced, but not their names.
 * `last_batch` is the one that the copy ends with.
 */
int copy_directory(struct files *from, struct files *to, struct copy_limit limit,
                   uint64_t *last_batch, struct failure *failure);
