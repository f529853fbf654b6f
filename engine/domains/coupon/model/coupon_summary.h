/*
 * A summary is all that COUPON.PAGE needs of a coupon, in two cache lines if the name has up to 32
 * bytes. A page's time goes mostly in cache misses, so stores index summaries rather than coupons.
 * A summary is derived data: each change to a coupon must end in coupon_summary_refresh().
 */
#pragma once

#include "engine/domains/coupon/model/coupon.h"
#include "engine/values/uint48.h"

struct coupon_summary {
    int64_t left;
    int64_t worth; /* the amount, or the percent */
    int64_t cap, min_spend;
    shm_ref coupon, data;
    int32_t priority, day;
    struct uint48 per_user, per_day; /* UNSET if no user could reach it */
    struct uint48 start, end;
    struct uint48 day_end;
    uint8_t unused[6];
    uint8_t type;
    uint8_t is_percent : 1, paused : 1, day_sold_out : 1, is_push : 1;
    uint8_t has_expiry_changes : 1;
    uint8_t indexed_exactly : 1; /* it applies in every store that indexes it */
    uint16_t name_size;          /* the bytes follow */
};

_Static_assert(sizeof(struct coupon_summary) == 88, "shared layout");

#define SUMMARY_NAME_OFFSET offsetof(struct coupon_summary, name_size)
#define SUMMARY_USUAL_SIZE (SHM_GRANULE - SHM_STAMP_SIZE)

/* Works out what the summary of the coupon at `ref` should be. */
void coupon_summary_derive(const struct heap *heap, shm_ref ref, struct coupon_summary *summary);

void coupon_summary_refresh(struct heap *heap, shm_ref coupon);

/* The same, if only `issued` and `today` have changed. */
void coupon_summary_refresh_stock(struct heap *heap, const struct coupon *coupon);
