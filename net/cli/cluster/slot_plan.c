#include "net/cli/cluster/slot_plan.h"

size_t slot_plan_count_takers(const struct slot_map *map)
{
    size_t count = 0;
    for (size_t i = 0; i < map->count; i++)
        count += !map->shards[i].is_drained;
    return count;
}

/* The slots that do not divide evenly stay with the shards that have most, so the fewest move. */
static int64_t surplus_of(const struct slot_map *map, size_t takers, size_t place)
{
    const struct mapped_shard *shard = &map->shards[place];
    if (shard->is_drained)
        return shard->slot_count;
    size_t larger = 0;
    for (const struct mapped_shard *other = map->shards; other < map->shards + map->count; other++)
        larger += !other->is_drained &&
                  (other->slot_count > shard->slot_count ||
                   (other->slot_count == shard->slot_count && other->number < shard->number));
    return shard->slot_count - (int64_t)(HASH_SLOTS / takers + (larger < HASH_SLOTS % takers));
}

static struct slot_range longest_range(const struct slot_map *map, size_t place)
{
    struct slot_range longest = {0};
    uint32_t most = 0;
    for (uint32_t slot = 0, length = 0; slot < HASH_SLOTS; slot++) {
        length = map->owners[slot] == place ? length + 1 : 0;
        if (length > most) {
            most = length;
            longest = (struct slot_range){(uint16_t)(slot + 1 - length), (uint16_t)slot};
        }
    }
    return longest;
}

struct slot_plan slot_plan_make(const struct slot_map *map, size_t drained)
{
    struct slot_plan plan = {0};
    size_t takers = slot_plan_count_takers(map);
    int64_t most_spare = 0;
    int64_t most_lacking = 0;
    for (size_t place = 0; place < map->count && takers > 0; place++) {
        int64_t surplus = surplus_of(map, takers, place);
        if (surplus > 0 && drained != NO_SHARD && place != drained)
            continue;
        plan.slots_left += (uint32_t)MAX(surplus, 0);
        if (surplus > most_spare) {
            most_spare = surplus;
            plan.source = place;
        } else if (-surplus > most_lacking) {
            most_lacking = -surplus;
            plan.target = place;
        }
    }
    plan.range = longest_range(map, plan.source);
    int64_t count = MIN(MIN(most_spare, most_lacking), MOVE_SLOTS_MAX);
    plan.range.first = (uint16_t)MAX(plan.range.first, plan.range.last + 1 - count);
    return plan;
}
