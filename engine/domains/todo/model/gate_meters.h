/*
 * Counts gates for each kind. A gate only counts under its action, which costs one hash. Which
 * kinds those gates have checked is worked out when the meters are read, or the table fills.
 */
#pragma once

#include "engine/domains/todo/model/kind.h"
#include "engine/domains/todo/model/todo_constants.h"

#define GATE_ACTION_SLOTS 128

struct action_count {
    int64_t gates; /* zero in a free slot */
    size_t size;
    char name[SHM_NAME_MAX];
};

/* It starts as zeros. */
struct gate_meters {
    struct kind_meter kinds[KIND_METERS];
    uint64_t gates, last_blocked[KIND_METERS]; /* so that a kind blocks each gate only once */
    struct action_count actions[GATE_ACTION_SLOTS];
    size_t action_count;
};

/* Once they are, they must be settled or exported, before a further GATE_ACTION_SLOTS / 4 gates. */
static inline bool gate_meters_are_full(const struct gate_meters *meters)
{
    return meters->action_count >= GATE_ACTION_SLOTS / 2;
}

void gate_meters_begin_gate(struct gate_meters *meters, struct bytes action);
void gate_meters_block(struct gate_meters *meters, shm_ref kind, uint32_t serial);

/* Brings `checked` up to date. It takes a view of the writer's thread. */
void gate_meters_settle(struct gate_meters *meters, struct view *view, const struct root *root);

/* These move the counts of another thread's meters to the writer's. */
void gate_meters_export(struct gate_meters *meters, struct buffer *out);
void gate_meters_import(struct gate_meters *meters, struct view *view, const struct root *root,
                        struct bytes exported);
