/* Callers on the server's machine: attached, through the rings, and with the engine embedded. */
#pragma once

#include "perf/harness/comparison.h"

/* One caller's ranks: attached beside a saturated writer, and on each peer's Unix socket. */
void local_compare_ranks(struct comparison *comparison);
