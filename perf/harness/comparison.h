/* hotshelf and every peer, all holding the same data, and measured in turn. */
#pragma once

#include "perf/harness/load.h"
#include "perf/harness/report.h"

/* The context of a work's load. */
struct side {
    const struct settings *settings;
    struct target target;
    unsigned short random[3];
    struct couriers *couriers; /* what it must hold: see couriers.h and claim.h */
    struct claims *claims;
    struct riders *riders;
    uint32_t newcomers; /* drivers beyond the first `users` */
    const char *prefix; /* of drivers' names */
    const char *script; /* a peer's, for the work in hand */
};

struct contest {
    const struct settings *settings;
    size_t count;
    struct side sides[SERVERS_MAX]; /* hotshelf first */
};

#define EACH_SIDE(each, contest)                                                                   \
    for (struct side * (each) = (contest)->sides; (each) < (contest)->sides + (contest)->count;    \
         (each)++)

struct work {
    const char *title;
    double goal;
    struct load load;
};

void contest_begin(struct contest *contest, const struct settings *settings);
void contest_end(struct contest *contest);

/* A figure with no values yet. */
struct figure contest_figure(const struct contest *contest, const char *work, const char *unit,
                             double goal);

/* Fills in a figure round by round, each server in turn, and reports it. */
void contest_measure(struct contest *contest, struct figure *figure,
                     double (*measure)(struct side *side, const void *context),
                     const void *context);

/* Runs `count` requests of a load, whose context becomes the side. Or, with none, for a round. */
double side_run(struct side *side, struct load load, uint64_t count);

/* Reports a work's top rate. Returns the arrival rate to measure its latency at. */
double contest_rate(struct contest *contest, const struct work *work);

/* Reports its latencies. With a goal, which is for the p99.9, they stand as a work of their own. */
void contest_latency(struct contest *contest, const struct work *work, double arrivals);

/* Both. */
double contest_run(struct contest *contest, const struct work *work);
