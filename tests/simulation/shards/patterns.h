/* The requests that clients choose from. */
#pragma once

#include "simulation/shards/run.h"

/*
 * #N is a number below N, and <N a time within N seconds. *N repeats the next words, up to a
 * semicolon, N times. @ is a lasting user and & another, $ one of that user's grants, and ? one of
 * the tickets. % is the next user to be erased, and = a little over the claims of the coupon
 * `total`.
 */
struct pattern {
    uint32_t weight;
    enum judge judge;
    const char *text;
};

/* The first are those that workload_prepare() runs, and have no weight. Null beyond the last. */
const struct pattern *pattern_at(size_t number);
size_t pattern_choose(struct run *run, bool is_for_catalog);

/* For g_free(). Gives the last user that it has chosen. */
char *pattern_expand(struct run *run, size_t number, uint32_t *user);
