#include "engine/domains/todo/model/gate_meters.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

static struct kind_meter *meter_of(struct gate_meters *meters, shm_ref kind, uint32_t serial)
{
    struct kind_meter *meter = &meters->kinds[serial];
    if (meter->kind != kind)
        *meter = (struct kind_meter){kind};
    return meter;
}

static struct bytes name_of(const struct action_count *action)
{
    return (struct bytes){action->name, action->size};
}

struct settling {
    struct gate_meters *meters;
    struct view *view;
};

static void settle_kind(shm_ref ref, void *context)
{
    const struct settling *settling = context;
    const struct kind *kind = view_peek(settling->view, ref);
    if (kind->serial >= KIND_METERS || kind->paused)
        return;
    struct kind_meter *meter = meter_of(settling->meters, ref, kind->serial);
    for (size_t slot = 0; slot < GATE_ACTION_SLOTS; slot++) {
        const struct action_count *action = &settling->meters->actions[slot];
        if (action->gates > 0 && kind_list_has(settling->view, kind->blocks, name_of(action)))
            meter->checked += action->gates;
    }
}

void gate_meters_settle(struct gate_meters *meters, struct view *view, const struct root *root)
{
    if (meters->action_count == 0)
        return;
    uint32_t cursor = 0;
    while (!root->all_kinds_paused && (cursor = index_scan(view, &root->kinds, cursor, settle_kind,
                                                           &(struct settling){meters, view})) != 0)
        continue;
    for (size_t slot = 0; slot < GATE_ACTION_SLOTS; slot++)
        meters->actions[slot].gates = 0;
    meters->action_count = 0;
}

void gate_meters_begin_gate(struct gate_meters *meters, struct view *view, const struct root *root,
                            struct bytes action)
{
    if (meters->action_count == GATE_ACTION_SLOTS / 2)
        gate_meters_settle(meters, view, root);
    meters->gates++;
    uint64_t hash = XXH3_64bits(action.data, action.size);
    struct action_count *count;
    do
        count = &meters->actions[hash++ % GATE_ACTION_SLOTS];
    while (count->gates > 0 && !bytes_equal(name_of(count), action));
    if (count->gates++ > 0)
        return;
    count->size = action.size;
    bytes_copy(count->name, action);
    meters->action_count++;
}

void gate_meters_block(struct gate_meters *meters, shm_ref kind, uint32_t serial)
{
    if (serial >= KIND_METERS || meters->last_blocked[serial] == meters->gates)
        return;
    meters->last_blocked[serial] = meters->gates;
    meter_of(meters, kind, serial)->blocked++;
}
