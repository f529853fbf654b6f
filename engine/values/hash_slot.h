/* Redis Cluster's hash slots, among which a cluster's keys are shared out. */
#pragma once

#include "shm/base/bytes.h"

#define HASH_SLOTS 16384
#define CATALOG_SLOT HASH_SLOTS /* no key's: for sources, it stands for the catalog */
#define SHARDS_MAX 64
#define SHARD_NAME_MAX 64

/* If the key has a hash tag, such as {tag}, only that counts. */
uint16_t hash_slot_of(struct bytes key);

/* Both ends are included. */
struct slot_range {
    uint16_t first, last;
};

static inline bool slot_range_has(struct slot_range range, uint16_t slot)
{
    return slot >= range.first && slot <= range.last;
}

struct slot_set {
    uint8_t bits[HASH_SLOTS / 8];
};

static inline bool slot_set_has(const struct slot_set *set, uint16_t slot)
{
    return set->bits[slot / 8] >> slot % 8 & 1;
}

void slot_set_put(struct slot_set *set, struct slot_range range, bool is_in);

/* How many slots of that range it has. */
uint32_t slot_set_count(const struct slot_set *set, struct slot_range range);

/* Its first unbroken range that starts at `from` or later. False if there is none. */
bool slot_set_next(const struct slot_set *set, uint32_t from, struct slot_range *range);

#define ALL_SLOTS ((struct slot_range){0, HASH_SLOTS - 1})
