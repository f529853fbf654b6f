/*
 * Runs the history's todos, boards and sorted sets on a lone engine, each request at the time that
 * its shard had. Every reply must be the same, and so must the data and the events at the end.
 */
#pragma once

#include "simulation/shards/run.h"

void twin_check(struct run *run);
