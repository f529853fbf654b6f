/* The data that an export reads: a lone node's, or that of several shards, each at its own instant.
 */
#pragma once

#include "engine/runtime/offline.h"
#include "net/toolkit/shard_place.h"

struct export_sources {
    size_t count;
    struct offline *data[SHARDS_MAX];
    struct shard_place places[SHARDS_MAX];
    bool in_doubt; /* as in export_snapshot_load(), of any of them */
};

/* Loads a further one, of SHARDS_MAX at most, as export_snapshot_load() does. */
int export_sources_add(struct export_sources *sources, const char *dir, uint32_t max_staleness_ms,
                       struct failure *failure);
void export_sources_free(struct export_sources *sources);

/* The one that serves that key, or `count`. */
size_t export_sources_find_key(const struct export_sources *sources, struct bytes key);

/* The one that has the catalog or, if none has, the first. */
size_t export_sources_find_catalog(const struct export_sources *sources);
