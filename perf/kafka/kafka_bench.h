#pragma once

#include "perf/harness/bench.h"

/* A suite, as those of suites.h are. */
void kafka_bench(const struct settings *settings);
