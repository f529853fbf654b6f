/* The suites, each of which prints its own results. */
#pragma once

#include "perf/harness/bench.h"

/* These compare hotshelf with the peers. */
void board_bench(const struct settings *settings);
void record_bench(const struct settings *settings);
void claim_bench(const struct settings *settings);
void page_bench(const struct settings *settings);
void price_bench(const struct settings *settings);
void list_bench(const struct settings *settings);
void resp_bench(const struct settings *settings);
void restart_bench(const struct settings *settings);

/* These measure hotshelf alone. */
void local_bench(const struct settings *settings);
void nightly_bench(const struct settings *settings);
void riders_bench(const struct settings *settings);
void window_bench(const struct settings *settings);
void ties_bench(const struct settings *settings);
void scale_bench(const struct settings *settings);
void sets_bench(const struct settings *settings);
void coupon_bench(const struct settings *settings);
void grants_bench(const struct settings *settings);
void todo_bench(const struct settings *settings);
void recovery_bench(const struct settings *settings);
void connections_bench(const struct settings *settings);
void stalls_bench(const struct settings *settings);
void replication_bench(const struct settings *settings);
void failover_bench(const struct settings *settings);
