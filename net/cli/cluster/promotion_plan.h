/*
 * Which shard is to have each slot once a region is promoted. The shards' copies are of different
 * instants, so a slot that was moving may be on two of them, or on none. This changes nothing.
 */
#pragma once

#include "engine/core/shard_state.h"
#include "net/client/shards/slot_map.h"

/* One shard's, as REGION.PROMOTE describes it. */
struct shard_copy {
    int64_t map_version;
    struct move move;
    struct slot_set slots;
};

enum slot_fate {
    SLOT_AGREED,
    SLOT_DOUBLED,  /* the copy that got it last keeps it */
    SLOT_RETURNED, /* its source has let it go, but still has all its keys */
    SLOT_ARRIVED,  /* its target has all its keys, but has not heard the verdict */
    SLOT_LOST,     /* no copy has all its keys */
};

struct promotion_plan {
    uint8_t owners[HASH_SLOTS]; /* a place in `copies`, or NO_SHARD if it is lost */
    uint8_t fates[HASH_SLOTS];
};

/* Carrying out a part of a plan does not change the plan that is made next. */
void promotion_plan_make(struct promotion_plan *plan, const struct shard_copy *copies,
                         size_t count);

/* The run of slots from `first` on that have the same owner and fate. */
struct slot_range promotion_plan_run(const struct promotion_plan *plan, uint16_t first);
