/*
 * The suites board, claim, page and list on a sharded cluster: one that they start, or one that is
 * running. The load is one handle of the C library, which splits it by slot and follows MOVED.
 */
#pragma once

#include "perf/harness/bench.h"

void keyed_board_bench(const struct settings *settings);
void keyed_claim_bench(const struct settings *settings);
void keyed_page_bench(const struct settings *settings);
void keyed_list_bench(const struct settings *settings);

/* How many shards the running server's cluster has; zero if it is not sharded. */
uint32_t keyed_count_running_shards(const struct settings *settings);
