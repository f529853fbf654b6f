/* A time or a count in six bytes, for records of which there are millions. It may be UNSET. */
#pragma once

#include "engine/values/units.h"

#define UINT48_MAX ((INT64_C(1) << 48) - 2)

_Static_assert(TIME_MAX_MS <= UINT48_MAX, "every time can be packed");

struct uint48 {
    uint16_t words[3];
};

static inline struct uint48 uint48_of(int64_t number)
{
    struct uint48 packed;
    memcpy(&packed, &number, sizeof packed);
    return packed;
}

static inline int64_t uint48_value(struct uint48 packed)
{
    uint32_t low;
    memcpy(&low, packed.words, sizeof low);
    int64_t number = low | (int64_t)packed.words[2] << 32;
    return number > UINT48_MAX ? UNSET : number;
}
