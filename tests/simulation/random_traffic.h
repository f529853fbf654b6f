/* Traffic whose replies nobody predicts. It is there to reach every kind of fact and record. */
#pragma once

#include "support/lines.h"

#define TRAFFIC_CLIENTS 3
#define TRAFFIC_USERS 4
#define TRAFFIC_PATTERNS_MAX 160

/* A client whose request is big work waits for it, as a session does. */
struct traffic {
    struct traffic_client {
        struct line line;
        struct wait wait;
        size_t pattern;
        uint64_t failures; /* of allocations, before its request first ran */
    } clients[TRAFFIC_CLIENTS];
    uint32_t doomed; /* the number of that user: see traces.h */
};

struct world;

/* Sends a new request, or sends again one that has waited. */
void traffic_make(struct world *world);

/* The text from which requests are made, for each number from zero; then null. */
const char *traffic_pattern(size_t number);

/* At the end of a life. */
void traffic_forget(struct traffic *traffic);
