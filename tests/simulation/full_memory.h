/*
 * Traffic for the worlds whose memory is full for most of their lives. It is of todos that last
 * longer than such a world does, until full_memory_outlive() ends it.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>

struct world;

/* Adds some and, once that gets OOM, finishes some and returns false. */
bool full_memory_step(struct world *world);

/* Mostly closes that todo with a long reason. Otherwise it is done, which must not get OOM. */
void full_memory_finish(struct world *world, uint32_t number);

/* Moves the clock on until all of them should be gone. */
void full_memory_outlive(struct world *world);
void full_memory_expect_freed(struct world *world);
