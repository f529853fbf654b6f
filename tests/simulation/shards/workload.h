/*
 * The clients and what they ask. The users u0 to u7 have only the kind and the coupons that last.
 * The users v0 to v3 have those that are dropped and defined again. The user gone# is the next to
 * be erased.
 */
#pragma once

#include "simulation/shards/exchange.h"

#define PATTERNS_MAX 96
#define CLIENTS 6
#define LASTING_USERS 8
#define USERS 12
#define RECENT 3

/* What checks a request's reply. */
enum judge { BY_NOBODY, BY_MODEL, BY_TWIN };

struct client {
    struct exchange exchange;
    enum judge judge;
    size_t pattern; /* PATTERNS_MAX for none */
    uint32_t user;
    uint64_t serial; /* of its step, if it has one */
};

struct workload {
    bool is_on;
    struct client clients[CLIENTS];
    int64_t grants[USERS][RECENT], tickets[USERS][RECENT]; /* that replies have had */

    uint32_t total_claims; /* roughly */

    uint32_t erased; /* how many users are */
    struct {
        bool is_on;
        uint32_t next_node;
        int64_t map_version;
        struct exchange exchange;
    } erasure;

    struct exchange feed;
};

/* Defines what lasts on the first node, and then runs so many random requests there. */
void workload_prepare(struct run *run, uint32_t requests);

void workload_step(struct run *run);
bool workload_is_idle(const struct run *run);
void workload_free(struct run *run);

/* Has the first client, which must be idle, ask the key's owner. Time passes until the reply. */
hotshelf_status workload_ask(struct run *run, const char *text);

static inline char workload_user_letter(uint32_t user)
{
    return user < LASTING_USERS ? 'u' : 'v';
}
