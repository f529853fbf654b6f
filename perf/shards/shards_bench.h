#pragma once

#include "perf/harness/bench.h"

/* What a claim costs on a shard, how often it waits for stock, and how fast slots move. */
void shards_bench(const struct settings *settings);

/* The memory of five grants for each user, spread over eight shards. */
void spread_bench(const struct settings *settings);
