/* Choosing and naming the members, users and stores that requests are about. */
#pragma once

#include "perf/harness/bench.h"

#define NAME_SIZE 40
#define NAME_DIGITS 6

/* Random numbers below `bound`, from a state that starts as the seed. */
uint32_t bench_random(unsigned short state[3], uint32_t bound);

/* Picks one of `count` keys: uniformly, or if skewed the nth with a weight of 1/n. */
uint32_t bench_key(const struct settings *settings, unsigned short state[3], uint32_t count);

/* Delays keys by a few requests, while their models are prefetched. It starts full of zeros. */
struct key_queue {
    uint32_t keys[8], next;
};

/* Adds a key, and returns the oldest. */
static inline uint32_t key_queue_exchange(struct key_queue *queue, uint32_t key)
{
    uint32_t *slot = &queue->keys[queue->next++ % COUNT_OF(queue->keys)];
    uint32_t oldest = *slot;
    *slot = key;
    return oldest;
}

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
