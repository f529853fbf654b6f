/*
 * A card is all that a page needs of a coupon, in two cache lines with a name of up to 32 bytes.
 * A page's time goes mostly in cache misses, so stores list cards rather than coupons. A card is
 * only ever derived: each change to a coupon ends in card_refresh().
 */
#pragma once

#include "engine/domains/coupon/model/coupon.h"
#include "engine/values/uint48.h"

struct card {
    int64_t left;
    int64_t worth; /* the amount, or the percent */
    int64_t cap, min_spend;
    shm_ref coupon, data;
    int32_t priority, day;
    struct uint48 per_user, per_day; /* UNSET if no user could reach it */
    struct uint48 start, end;
    struct uint48 day_end, first_grant_that_day;
    uint8_t type;
    uint8_t is_percent : 1, paused : 1, day_sold_out : 1;
    uint8_t filed_exactly : 1; /* it applies in every store that lists it */
    uint16_t name_size;        /* the bytes follow */
};

_Static_assert(sizeof(struct card) == 88, "shared layout");

#define CARD_NAME_OFFSET offsetof(struct card, name_size)
#define CARD_USUAL_SIZE (SHM_GRANULE - SHM_STAMP_SIZE)

/* What the card of the coupon at `ref` should be. */
void card_derive(const struct heap *heap, shm_ref ref, struct card *card);

void card_refresh(struct heap *heap, shm_ref coupon);
