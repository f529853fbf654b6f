/* A time or a count in six bytes, for records of which there are millions. It may be UNSET. */
#pragma once

#include "engine/values/units.h"

#define PACKED_MAX ((INT64_C(1) << 48) - 2)

_Static_assert(TIME_MAX_MS <= PACKED_MAX, "every time can be packed");

struct packed {
    uint16_t words[3];
};

static inline struct packed packed_of(int64_t number)
{
    struct packed packed;
    memcpy(&packed, &number, sizeof packed);
    return packed;
}

static inline int64_t packed_value(struct packed packed)
{
    uint32_t low;
    memcpy(&low, packed.words, sizeof low);
    int64_t number = low | (int64_t)packed.words[2] << 32;
    return number > PACKED_MAX ? UNSET : number;
}
