#pragma once

#include "perf/harness/bench.h"

void threads_bench(const struct settings *settings);
