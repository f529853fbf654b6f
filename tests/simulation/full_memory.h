/*
 * Traffic for the worlds whose memory is full for most of their lives. It is of todos that last
 * longer than such a world does, until full_memory_outlive() ends it.
 */
#pragma once

#include <stdbool.h>

struct world;

/* Adds, closes and finishes some. Finishing must never get OOM. Returns false if an add did. */
bool full_memory_step(struct world *world);

/* Moves the clock on until all of them should be gone. */
void full_memory_outlive(struct world *world);
void full_memory_expect_freed(struct world *world);
