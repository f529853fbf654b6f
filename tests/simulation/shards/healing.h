/* The second part of a run: with no faults, the cluster must come to rest, and be whole. */
#pragma once

#include "simulation/shards/run.h"

void healing_run(struct run *run);
