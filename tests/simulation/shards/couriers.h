/*
 * Does what net/sharding/courier.c does, over a network that loses, repeats, delays and damages
 * messages, and with a map whose answers may be lost.
 */
#pragma once

#include "engine/domains/shard/shard_commands.h"
#include "net/sharding/map_edits.h"
#include "simulation/shards/exchange.h"

#define COURIERS_MAX (NODES_MAX * CHANNELS)
#define STRAYS_MAX 12

struct courier {
    struct exchange exchange;
    bool is_delivering;
    uint32_t life; /* of its own node */
    int64_t failing_since_ms;
    struct buffer old_answer;
};

struct network {
    struct courier couriers[COURIERS_MAX];
    struct exchange strays[STRAYS_MAX]; /* messages whose answers nobody awaits */
    struct map_decision stray_decision; /* the same; its id is zero if there is none */
    int64_t map_lost_until_ms;
};

void couriers_step(struct run *run);
void couriers_free(struct run *run);
