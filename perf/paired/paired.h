/*
 * Two builds of hotshelf, measured against each other. A machine's speed drifts by more than the
 * difference sought, so each row takes many short pairs of rounds, with the same requests for both.
 * One process can be lucky in its memory, so the pairs are spread over passes with new processes.
 */
#pragma once

#include "perf/harness/bench.h"

#define PAIRED_SLOWER 3 /* the exit status if any row is slower */

/* `names` end with null; none means all. Returns the exit status. */
int paired_bench(const struct settings *settings, char *const *names, const char *report_path);
