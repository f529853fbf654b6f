#include "engine/domains/todo/model/gate_meters.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

#define HASH_FACTOR 2654435761U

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

/* The gates for an action, in any letter case. */
struct action_total {
    struct bytes name; /* `data` is null in a free slot */
    int64_t gates;
    shm_ref counted_for; /* a kind may list an action twice */
};

struct settling {
    struct gate_meters *meters;
    struct view *view;
    int64_t gates;
    struct action_total totals[GATE_ACTION_SLOTS];
};

/* Its slot, or else a free one. */
static struct action_total *total_of(struct settling *settling, struct bytes action)
{
    uint32_t hash = 0;
    for (size_t i = 0; i < action.size; i++)
        hash = (hash + ((uint8_t)action.data[i] | KIND_CASE_BIT)) * HASH_FACTOR;
    struct action_total *total;
    uint32_t slot = hash / (UINT32_MAX / GATE_ACTION_SLOTS + 1);
    do
        total = &settling->totals[slot++ % GATE_ACTION_SLOTS];
    while (total->name.data && !kind_is_same_identifier(total->name, action));
    return total;
}

/* It reads the kind's list once. To do so for each action could take a tenth of a second. */
static void settle_kind(shm_ref ref, void *context)
{
    struct settling *settling = context;
    const struct kind *kind = view_peek(settling->view, ref);
    if (kind->serial >= KIND_METERS || kind->paused)
        return;
    struct kind_meter *meter = meter_of(settling->meters, ref, kind->serial);
    if (!kind->blocks) {
        meter->checked += settling->gates;
        return;
    }
    struct bytes actions = text_at(view_peek(settling->view, kind->blocks), 0);
    for (struct bytes action; next_in_commas(&actions, &action);) {
        struct action_total *total = total_of(settling, action);
        meter->checked += total->counted_for == ref ? 0 : total->gates;
        total->counted_for = ref;
    }
}

void gate_meters_settle(struct gate_meters *meters, struct view *view, const struct root *root)
{
    if (meters->action_count == 0)
        return;
    struct settling settling = {meters, view};
    for (size_t slot = 0; slot < GATE_ACTION_SLOTS; slot++) {
        struct action_count *action = &meters->actions[slot];
        if (action->gates == 0)
            continue;
        struct action_total *total = total_of(&settling, name_of(action));
        *total = (struct action_total){name_of(action), total->gates + action->gates};
        settling.gates += action->gates;
        action->gates = 0;
    }
    meters->action_count = 0;
    uint32_t cursor = 0;
    while (!root->all_kinds_paused &&
           (cursor = index_scan(view, &root->kinds, cursor, settle_kind, &settling)) != 0)
        continue;
}

static void count_action(struct gate_meters *meters, struct bytes action, int64_t gates)
{
    uint64_t hash = XXH3_64bits(action.data, action.size);
    struct action_count *count;
    do
        count = &meters->actions[hash++ % GATE_ACTION_SLOTS];
    while (count->gates > 0 && !bytes_equal(name_of(count), action));
    count->gates += gates;
    if (count->gates > gates)
        return;
    count->size = action.size;
    bytes_copy(count->name, action);
    meters->action_count++;
}

void gate_meters_begin_gate(struct gate_meters *meters, struct bytes action)
{
    meters->gates++;
    count_action(meters, action, 1);
}

void gate_meters_block(struct gate_meters *meters, shm_ref kind, uint32_t serial)
{
    if (serial >= KIND_METERS || meters->last_blocked[serial] == meters->gates)
        return;
    meters->last_blocked[serial] = meters->gates;
    meter_of(meters, kind, serial)->blocked++;
}

/* In an export: the gates of an action, whose name follows; or those that a kind has blocked. */
struct exported_count {
    int64_t count;
    shm_ref kind; /* zero for an action */
    uint32_t serial_or_size;
};

void gate_meters_export(struct gate_meters *meters, struct buffer *out)
{
    for (struct action_count *action = meters->actions; meters->action_count > 0; action++) {
        if (action->gates == 0)
            continue;
        struct exported_count head = {action->gates, 0, (uint32_t)action->size};
        buffer_append(out, &head, sizeof head);
        buffer_append(out, action->name, action->size);
        action->gates = 0;
        meters->action_count--;
    }
    for (uint32_t serial = 0; serial < KIND_METERS; serial++) {
        struct kind_meter *meter = &meters->kinds[serial];
        struct exported_count head = {meter->blocked, (shm_ref)meter->kind, serial};
        if (head.count > 0 && head.kind)
            buffer_append(out, &head, sizeof head);
        meter->blocked = 0;
    }
}

void gate_meters_import(struct gate_meters *meters, struct view *view, const struct root *root,
                        struct bytes exported)
{
    struct exported_count head;
    for (size_t at = 0; at < exported.size; at += head.kind ? 0 : head.serial_or_size) {
        memcpy(&head, exported.data + at, sizeof head);
        at += sizeof head;
        if (gate_meters_are_full(meters))
            gate_meters_settle(meters, view, root);
        if (head.kind)
            meter_of(meters, head.kind, head.serial_or_size)->blocked += head.count;
        else
            count_action(meters, (struct bytes){exported.data + at, head.serial_or_size},
                         head.count);
    }
}
