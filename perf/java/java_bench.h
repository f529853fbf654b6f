/* An attached gate from Java: beside the same from C, and beside Jedis on each peer. */
#pragma once

#include "perf/harness/bench.h"

void java_bench(const struct settings *settings);
