#include "engine/values/hash_slot.h"

static struct bytes hashed_part(struct bytes key)
{
    const char *open = key.size > 0 ? memchr(key.data, '{', key.size) : NULL;
    const char *close = open ? memchr(open, '}', (size_t)(key.data + key.size - open)) : NULL;
    return close && close > open + 1 ? (struct bytes){open + 1, (size_t)(close - open - 1)} : key;
}

/*
 * CRC-16/XMODEM, which no library of the client's has. The shifts are x^12 + x^5 + 1. The tables
 * have the CRC of each byte, and of each byte with a zero after it.
 */
#define FOLDED(byte) ((byte) ^ (byte) >> 4)
#define OF_BYTE(byte) ((FOLDED(byte) << 12 ^ FOLDED(byte) << 5 ^ FOLDED(byte)) & 0xffff)
#define OF_PAIR(byte) ((OF_BYTE(byte) << 8 ^ OF_BYTE(OF_BYTE(byte) >> 8)) & 0xffff)
#define EACH_4(of, at) of(at), of((at) + 1), of((at) + 2), of((at) + 3)
#define EACH_16(of, at)                                                                            \
    EACH_4(of, at), EACH_4(of, (at) + 4), EACH_4(of, (at) + 8), EACH_4(of, (at) + 12)
#define EACH_64(of, at)                                                                            \
    EACH_16(of, at), EACH_16(of, (at) + 16), EACH_16(of, (at) + 32), EACH_16(of, (at) + 48)
#define EACH_256(of) EACH_64(of, 0), EACH_64(of, 64), EACH_64(of, 128), EACH_64(of, 192)

static const uint16_t of_byte[] = {EACH_256(OF_BYTE)};
static const uint16_t of_pair[] = {EACH_256(OF_PAIR)};

uint16_t hash_slot_of(struct bytes key)
{
    key = hashed_part(key);
    const uint8_t *bytes = (const uint8_t *)key.data;
    uint32_t crc = key.size % 2 ? of_byte[bytes[0]] : 0;
    for (size_t i = key.size % 2; i < key.size; i += 2)
        crc = of_pair[crc >> 8 ^ bytes[i]] ^ of_byte[(crc & 0xff) ^ bytes[i + 1]];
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
