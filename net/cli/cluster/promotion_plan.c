#include "net/cli/cluster/promotion_plan.h"

/* Of two claims, the one with the higher rank has the newer keys. */
struct claim {
    enum slot_fate fate;
    int64_t rank;
};

/*
 * Each move raises the map's version at both ends, so a copy that has yet to lose a slot has a
 * lower one than any that got the slot later. A confirmed move may have been aborted, and its slots
 * written since, so it comes last; its id is a time.
 */
static struct claim claim_of(const struct shard_copy *copy, uint16_t slot)
{
    bool is_moving = slot_range_has(move_range(&copy->move), slot);
    if (slot_set_has(&copy->slots, slot))
        return (struct claim){SLOT_AGREED, 2 * copy->map_version + 1};
    if (is_moving && copy->move.stage == MOVE_RELEASED)
        return (struct claim){SLOT_RETURNED, 2 * copy->map_version};
    if (is_moving && copy->move.stage == MOVE_CONFIRMED)
        return (struct claim){SLOT_ARRIVED, INT64_MIN + copy->move.id};
    return (struct claim){SLOT_LOST, INT64_MIN};
}

void promotion_plan_make(struct promotion_plan *plan, const struct shard_copy *copies, size_t count)
{
    for (uint16_t slot = 0; slot < HASH_SLOTS; slot++) {
        struct claim best = {SLOT_LOST, INT64_MIN};
        size_t servers = 0;
        plan->owners[slot] = NO_SHARD;
        for (size_t place = 0; place < count; place++) {
            struct claim claim = claim_of(&copies[place], slot);
            servers += claim.fate == SLOT_AGREED;
            if (claim.rank > best.rank) {
                best = claim;
                plan->owners[slot] = (uint8_t)place;
            }
        }
        plan->fates[slot] = (uint8_t)(servers > 1 ? SLOT_DOUBLED : best.fate);
    }
}

struct slot_range promotion_plan_run(const struct promotion_plan *plan, uint16_t first)
{
    uint16_t last = first;
    while (last + 1 < HASH_SLOTS && plan->owners[last + 1] == plan->owners[first] &&
           plan->fates[last + 1] == plan->fates[first])
        last++;
    return (struct slot_range){first, last};
}
