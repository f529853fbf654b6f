/* What the host of a shard needs beside its commands. All of it is as of the latest state. */
#pragma once

#include "engine/core/shard_state.h"
#include "engine/runtime/engine.h"

/* Null on a lone node. They last until the next write. */
const struct shard_state *engine_shard(const struct engine *engine);
const struct slot_set *engine_slots(const struct engine *engine);

/* Whether a lone node could become any shard, and not only a cluster's first. */
bool engine_has_no_data(const struct engine *engine);

/* Zeros while there is no move. */
struct move_progress engine_move_progress(const struct engine *engine);

/* For a shard. */
enum slot_access engine_slot_access(struct engine *engine, uint16_t slot, bool writes);

/*
 * Whether the last request got TRYAGAIN only because it has to wait for another shard. The host may
 * run it again whenever engine_stall_wakes() has risen, and once a second.
 */
enum stall engine_stall(const struct engine *engine);
void engine_clear_stall(struct engine *engine);
uint64_t engine_stall_wakes(const struct engine *engine);

/* Rises when a courier's wait may be over, though nothing has been published. */
uint64_t engine_courier_wakes(const struct engine *engine);

/* In the catalog's shard: a bit for each other shard that is not known to have that version. */
uint64_t engine_shards_behind(struct engine *engine, int64_t catalog_version);

/* Rises there when a pause that a shard has made by itself reaches the catalog. */
uint64_t engine_late_pauses(struct engine *engine);

/* What the promotion of a region needs to know of a shard, beside its state and slots. */
struct shard_counters {
    int64_t last_grant, last_ticket;
    bool must_report; /* its last report to the catalog was not the end of all that it has to say */
};

struct shard_counters engine_shard_counters(struct engine *engine);
