#include "engine/values/hash_slot.h"

static struct bytes hashed_part(struct bytes key)
{
    const char *open = key.size > 0 ? memchr(key.data, '{', key.size) : NULL;
    const char *close = open ? memchr(open, '}', (size_t)(key.data + key.size - open)) : NULL;
    return close && close > open + 1 ? (struct bytes){open + 1, (size_t)(close - open - 1)} : key;
}

/* CRC-16/XMODEM, which no library of the client's has. The shifts are x^12 + x^5 + 1. */
uint16_t hash_slot_of(struct bytes key)
{
    key = hashed_part(key);
    uint32_t crc = 0;
    for (size_t i = 0; i < key.size; i++) {
        uint32_t byte = (crc >> 8 ^ (uint8_t)key.data[i]) & 0xff;
        byte ^= byte >> 4;
        crc = crc << 8 ^ byte << 12 ^ byte << 5 ^ byte;
    }
    return crc % HASH_SLOTS;
}

void slot_set_put(struct slot_set *set, struct slot_range range, bool is_in)
{
    for (uint32_t slot = range.first; slot <= range.last; slot++) {
        uint8_t bit = (uint8_t)(1U << slot % 8);
        set->bits[slot / 8] = is_in ? set->bits[slot / 8] | bit : set->bits[slot / 8] & ~bit;
    }
}

uint32_t slot_set_count(const struct slot_set *set, struct slot_range range)
{
    uint32_t count = 0;
    for (uint32_t slot = range.first; slot <= range.last; slot++)
        count += slot_set_has(set, (uint16_t)slot);
    return count;
}

/* The first slot from there on that is in the set, or out of it; or HASH_SLOTS. */
static uint32_t find_slot(const struct slot_set *set, uint32_t from, bool is_in)
{
    while (from < HASH_SLOTS && slot_set_has(set, (uint16_t)from) != is_in) {
        uint64_t word;
        memcpy(&word, &set->bits[from / 64 * sizeof word], sizeof word);
        from = word == (is_in ? 0 : UINT64_MAX) ? from / 64 * 64 + 64 : from + 1;
    }
    return from;
}

bool slot_set_next(const struct slot_set *set, uint32_t from, struct slot_range *range)
{
    from = find_slot(set, from, true);
    uint32_t end = find_slot(set, from, false);
    *range = (struct slot_range){(uint16_t)from, (uint16_t)(end - 1)};
    return end > from;
}
