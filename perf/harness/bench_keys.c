#include "perf/harness/bench_keys.h"

#include <glib.h>
#include <math.h>
#include <stdlib.h>

#define SCATTER UINT64_C(2654435761) /* a prime above any count, so that no two keys meet */

uint32_t bench_random(unsigned short state[3], uint32_t bound)
{
    return (uint32_t)((uint64_t)nrand48(state) * bound >> 31);
}

uint32_t bench_key(const struct settings *settings, unsigned short state[3], uint32_t count)
{
    if (!settings->skewed)
        return bench_random(state, count);
    uint32_t popularity = (uint32_t)pow(count + 1, erand48(state)) - 1;
    return (uint32_t)(popularity * SCATTER % count);
}

hotshelf_value bench_long_name(char text[NAME_SIZE], const char *prefix, uint32_t number,
                               int digits)
{
    char *first = text + NAME_SIZE;
    for (; digits > 0 || number > 0; digits--, number /= 10)
        *--first = (char)('0' + number % 10);
    struct bytes start = bytes_of(prefix);
    first -= start.size;
    bytes_copy(first, start);
    return hotshelf_arg((hotshelf_bytes){first, (size_t)(text + NAME_SIZE - first)});
}

uint32_t bench_number(hotshelf_bytes name, const char *prefix, uint32_t bound)
{
    size_t start = strlen(prefix);
    VERIFY(name.size > start && memcmp(name.data, prefix, start) == 0);
    uint64_t number = 0;
    for (size_t at = start; at < name.size; at++) {
        number = number * 10 + (uint8_t)(name.data[at] - '0');
        VERIFY(g_ascii_isdigit(name.data[at]) && number < bound);
    }
    return (uint32_t)number;
}

const char *bench_tagged(const struct settings *settings, const char *name)
{
    g_autofree char *tagged = g_strconcat(settings->tag, name, NULL);
    return g_intern_string(tagged);
}
