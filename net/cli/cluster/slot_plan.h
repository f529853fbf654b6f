/* Which slots to move next. It follows from the map alone, so any run can go on from any other. */
#pragma once

#include "net/client/shards/slot_map.h"

#define MOVE_SLOTS_MAX 1024

struct slot_plan {
    uint32_t slots_left; /* to be moved in all; the rest is set only if there are any */
    size_t source, target;
    struct slot_range range;
};

/* To empty that drained shard or, with NO_SHARD, to give all that are not drained equal shares. */
struct slot_plan slot_plan_make(const struct slot_map *map, size_t drained);

size_t slot_plan_count_takers(const struct slot_map *map);
