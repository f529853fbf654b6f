/* Claims on one hot coupon, with its stock and three limits, and a model of the grants. */
#pragma once

#include "perf/harness/comparison.h"

#define HOT_COUPON_USER_LIMIT 200 /* at the default sizes, only skewed keys reach it */

struct hot_coupon {
    const char *coupon, *prefix;
    uint64_t refusals;
    GArray *ids; /* of the grants */
    uint8_t *by_user;
};

/* Claims by random users, who may be at their limit. */
extern const struct load hot_coupon_claims;

void hot_coupon_define(struct side *side);

/* Claims once for every user. */
void hot_coupon_fill(struct side *side);

/* How many grants the server says that it has issued. */
int64_t hot_coupon_issued(struct side *side);

/* Compares that, and a sample of wallets, with the replies. */
void hot_coupon_verify(struct side *side);

void hot_coupon_free(struct side *side);

/* Prints how many of the claims were refused, if any. */
void hot_coupon_report_refusals(const struct side *side, const char *server);
