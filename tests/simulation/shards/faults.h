/* The first part of a run: the workload, under moves, crashes, partitions and leaps in time. */
#pragma once

#include "simulation/shards/run.h"

/* The seed decides for how long, and how rough it is. All faults have ended when it returns. */
void faults_run(struct run *run);
