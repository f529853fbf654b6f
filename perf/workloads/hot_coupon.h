/* Claims on one hot coupon, with its stock and three limits, and a model of the grants. */
#pragma once

#include "perf/harness/comparison.h"

#define CLAIMS_USER_LIMIT 200 /* at the default sizes, only skewed keys reach it */

struct claims {
    const char *coupon, *prefix;
    uint64_t refusals;
    GArray *ids; /* of the grants */
    uint8_t *by_user;
};

/* For any user, who may be at the limit. */
extern const struct load claims_load;

void claims_define(struct side *side);

/* Once for every user. */
void claims_fill(struct side *side);

/* How many grants the server says that it has issued. */
int64_t claims_issued(struct side *side);

/* Compares that, and a sample of wallets, with the replies. */
void claims_verify(struct side *side);

void claims_free(struct side *side);
