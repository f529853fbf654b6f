/* Seeded randomness for tests. HOTSHELF_SEED repeats a run. */
#pragma once

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/random.h>

struct random {
    unsigned short state[3];
};

static inline struct random random_from(uint64_t seed)
{
    return (struct random){{(uint16_t)seed, (uint16_t)(seed >> 16), (uint16_t)(seed >> 32)}};
}

/* Chooses the seed of the test called `name`, and prints it. */
static inline uint64_t random_seed(const char *name)
{
    const char *given = getenv("HOTSHELF_SEED");
    uint32_t seed = 0;
    if (given)
        seed = (uint32_t)strtoul(given, NULL, 10);
    else if (getrandom(&seed, sizeof seed, 0) < 0)
        abort();
    fprintf(stderr, "%s: HOTSHELF_SEED=%" PRIu32 "\n", name, seed);
    return seed;
}

static inline uint32_t random_below(struct random *random, uint64_t bound)
{
    return (uint32_t)((uint64_t)nrand48(random->state) * bound >> 31);
}

#define RANDOM_FOR_THIS_TEST() random_from(random_seed(__func__))
