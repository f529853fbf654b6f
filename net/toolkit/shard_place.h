/* Which part of a cluster some data is, and whether several parts make up the whole. */
#pragma once

#include "engine/values/hash_slot.h"
#include "net/toolkit/local_reader.h"

/* A lone node has all slots, and the catalog. */
struct shard_place {
    const char *dir; /* for messages; the caller sets it */
    bool is_shard, has_catalog;
    int64_t cluster, number;
    struct slot_set slots;
};

struct shard_place shard_place_read(struct local_reader *reader);

/* Whether an attached server is a shard. */
bool shard_place_is_attached(struct attachment *attachment);

/* These return false, with the cause in `failure`. */

/* They must be different shards of one cluster, with no slot in common, or one lone node. */
bool shard_places_agree(const struct shard_place *places, size_t count, struct failure *failure);

/* Of places that agree. */
bool shard_places_have_all_slots(const struct shard_place *places, size_t count,
                                 struct failure *failure);
bool shard_places_have_catalog(const struct shard_place *places, size_t count,
                               struct failure *failure);
