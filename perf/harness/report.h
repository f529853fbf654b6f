/* The figures of a run: a table on standard output, and the same as JSON and as a chart. */
#pragma once

#include "perf/harness/bench.h"

#include <glib.h>

#define PER_SECOND "/s"
#define IN_PERCENT "%"

/* One measure of each server in each round. Server 0 is hotshelf. */
struct figure {
    const char *work;
    const char *detail; /* set if this is a sub-row of the work */
    const char *unit;   /* higher is better for PER_SECOND, and lower for the others */
    double goal;        /* for the ratio, or for a figure IN_PERCENT; or zero */
    size_t servers, rounds;
    double values[SERVERS_MAX][ROUNDS_MAX];
    double busy[SERVERS_MAX][ROUNDS_MAX]; /* the share of the time that it ran, if that is known */
    double load_busy[SERVERS_MAX][ROUNDS_MAX]; /* the same for its load generator */

    /* Worked out by report_add(). A ratio is how many times better hotshelf did than the best. */
    double medians[SERVERS_MAX];
    size_t best_peer;
    double ratio, least_ratio, greatest_ratio;
    bool load_bound[SERVERS_MAX]; /* the generator set the pace, so the server could do more */
};

struct report {
    const struct settings *settings;
    const char *path; /* of the files, without their endings; or null */
    char *machine, *method;
    char *servers[SERVERS_MAX];
    GArray *figures;
};

/* Asks each server for its version, and prints the head of the table. */
void report_begin(struct report *report, const struct settings *settings, const char *path);
void report_end(struct report *report);

/* Prints it, and writes the files again, so that a run that is cut short leaves what it had. */
void report_add(struct report *report, struct figure *figure);

/* The processor, memory and kernel. The caller frees it. */
char *report_machine(void);

/* With three significant digits or more, and commas between thousands. The caller frees it. */
char *report_number(double number);

/* The files' contents, which the caller frees. */
char *report_json(const struct report *report);
char *report_chart(const struct report *report);
