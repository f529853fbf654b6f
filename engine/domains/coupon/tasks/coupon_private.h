/* What the writer keeps for coupons in its own memory: see writer_private(). */
#pragma once

#include "engine/domains/coupon/model/coupon_constants.h"
#include "engine/tasks/daily_pass.h"

struct coupon_private {
    struct daily_pass retirement;
    struct claim_meters meters;
};

static inline struct coupon_private *coupon_private_of(const struct writer *writer)
{
    return writer_private(writer, DOMAIN_COUPON);
}

struct coupon;

/* Counts one user's claim, for the metrics. */
void coupon_count_claim(struct call *call, const struct coupon *coupon, hotshelf_status status,
                        bool is_repeat);
