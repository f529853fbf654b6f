/* What the pairs of rounds come to: a table on standard output, and every round as JSON. */
#pragma once

#include "perf/paired/paired_rows.h"

#include <json.h>

struct paired_figure {
    const char *title;
    bool is_long;
    size_t passes, pairs; /* `pairs` in each pass */
    struct paired_cost costs[ROUNDS_MAX][PAIRS_MAX][BUILDS];
};

struct paired_report {
    const char *path; /* of the file, without its ending; or null */
    json_object *run, *rows;
    uint32_t slower, unsure;
};

void paired_report_begin(struct paired_report *report, const struct settings *settings,
                         const char *path);
void paired_report_add(struct paired_report *report, const struct paired_figure *figure);

/* Returns how many rows are slower. */
uint32_t paired_report_end(struct paired_report *report);
