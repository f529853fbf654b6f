#pragma once

#include "perf/harness/bench.h"

/* On each of the databases that --db names. */
void sql_bench(const struct settings *settings);
