/* A comparison of hotshelf with every peer: all hold the same data, and are measured in turn. */
#pragma once

#include "perf/harness/load.h"
#include "perf/harness/report.h"

/* One server in a comparison, with the workloads' state for it. It is a load's context. */
struct side {
    const struct settings *settings;
    struct target target;
    unsigned short random[3];
    struct leaderboard *leaderboard; /* models of what it must hold; see perf/workloads */
    struct hot_coupon *claims;
    struct formula_board *formula_board;
    uint32_t newcomers; /* drivers beyond the first `users` */
    const char *prefix; /* of drivers' names */
    const char *script; /* the SHA of a peer's script for the current work */
    int64_t load_ns;    /* for how long its load generator has been busy in this round */
};

struct comparison {
    const struct settings *settings;
    size_t count;
    struct side sides[SERVERS_MAX]; /* hotshelf first */
};

#define EACH_SIDE(each, comparison)                                                                \
    for (struct side * (each) = (comparison)->sides;                                               \
         (each) < (comparison)->sides + (comparison)->count; (each)++)

/* One row of the report. `goal` is the ratio to the best peer that is aimed for, or zero. */
struct work {
    const char *title;
    double goal;
    struct load load;
};

void comparison_begin(struct comparison *comparison, const struct settings *settings);
void comparison_begin_with_manual_clock(struct comparison *comparison,
                                        const struct settings *settings);
void comparison_end(struct comparison *comparison);

/* Loads or verifies all sides at once, with the peers free to use any core. Nothing is timed. */
void comparison_each(struct comparison *comparison, void (*step)(struct side *side));

/* A figure with no values yet. */
struct figure comparison_figure(const struct comparison *comparison, const char *work,
                                const char *unit, double goal);

/* Fills in a figure round by round, each server in turn, and reports it. */
void comparison_measure(struct comparison *comparison, struct figure *figure,
                        double (*measure)(struct side *side, const void *context),
                        const void *context);

/* All but its target. */
void side_init(struct side *side, const struct settings *settings);

/* Starts a side's server, which is hotshelf with those flags unless there is a peer. */
void side_start(struct side *side, const struct settings *settings, const char *peer,
                const char *const *flags);

/* Runs `count` requests of a load on that side, or with zero one round. Returns the rate. */
double side_run(struct side *side, struct load load, uint64_t count);

/* A measure for comparison_measure(): the top rate of a `struct load`. */
double side_top_rate(struct side *side, const void *load);

/* The arrival rate to measure latency at, given the reported top rates. */
double comparison_arrivals(const struct comparison *comparison, const struct figure *rates);

/* Reports a work's top rate. Returns that arrival rate. */
double comparison_rate(struct comparison *comparison, const struct work *work);

/* Reports its latencies. A goal applies to the p99.9, which then gets a row of its own. */
void comparison_latency(struct comparison *comparison, const struct work *work, double arrivals);

/* Reports the rate and then the latencies. Returns the arrival rate. */
double comparison_run(struct comparison *comparison, const struct work *work);
