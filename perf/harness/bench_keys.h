/* Choosing and naming the members, users and stores that requests are about. */
#pragma once

#include "perf/harness/bench.h"

#define NAME_SIZE 40
#define NAME_DIGITS 6

/* Random numbers below `bound`, from a state that starts as the seed. */
uint32_t bench_random(unsigned short state[3], uint32_t bound);

/* Picks one of `count` keys: uniformly, or if skewed the nth with a weight of 1/n. */
uint32_t bench_key(const struct settings *settings, unsigned short state[3], uint32_t count);

/* A prefix and a number of at least so many digits. */
hotshelf_value bench_long_name(char text[NAME_SIZE], const char *prefix, uint32_t number,
                               int digits);

static inline hotshelf_value bench_name(char text[NAME_SIZE], const char *prefix, uint32_t number)
{
    return bench_long_name(text, prefix, number, NAME_DIGITS);
}

/* The number in such a name, which must be below `bound`. */
uint32_t bench_number(hotshelf_bytes name, const char *prefix, uint32_t bound);

/* Puts the run's tag before a name. The result is never freed. */
const char *bench_tagged(const struct settings *settings, const char *name);
