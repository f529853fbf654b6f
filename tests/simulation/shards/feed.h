/*
 * A sink whose every message adds one to each of a few sorted sets. It takes some run of slots
 * forward at random, so each set's score must always be the offset of its slot.
 */
#pragma once

#include "simulation/shards/exchange.h"

/* Takes the sink's request further, or begins another while the workload is on. */
void feed_step(struct run *run, struct exchange *exchange);

/* For a cluster at rest. */
void feed_check(struct run *run);
