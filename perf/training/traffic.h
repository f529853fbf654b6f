/*
 * The requests that a profile-guided build is trained on: a shop and its game, with a little of
 * every domain at once. It shares no data, sizes or proportions with the benchmark.
 */
#pragma once

#include "perf/harness/load.h"

#define TRAFFIC_ROWS_MAX 128
#define TRAFFIC_TEXT_MAX 320
#define TRAFFIC_TEXTS 48

/*
 * A template is a command's words. In it, #20 is a random number below 20, and @ is how often this
 * row has been sent, from 1. A word that then is a whole number is sent as one.
 */
struct traffic_row {
    uint32_t count; /* in the set-up, how many to send; in the mix, a weight */
    const char *template;
};

/* Both end with a row that has no template. */
extern const struct traffic_row traffic_setup[], traffic_mix[];

struct traffic {
    const struct traffic_row *rows;
    unsigned short random[3];
    uint32_t row, left; /* the row being repeated, and how many more times */
    uint32_t sent[TRAFFIC_ROWS_MAX], accepted[TRAFFIC_ROWS_MAX];
    char texts[TRAFFIC_TEXTS][TRAFFIC_TEXT_MAX]; /* of the last requests, by serial number */
};

/* Sends the rows in order, each `count` times. */
void traffic_set_up(struct target *target);

/* Picks rows by weight, some alone and some many times running, as pipelines have them. */
struct load traffic_load(struct traffic *traffic);

/* Fails if a row has been refused every time, and so no longer trains what it is meant to. */
void traffic_verify(const struct traffic *traffic);
