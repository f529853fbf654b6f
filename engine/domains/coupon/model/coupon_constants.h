/* What callers outside the domain need of its words and limits. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#define SCOPE_NAMES_MAX 100000 /* stores and products together */
#define SCOPE_RULES_MAX 1000000
#define COUPON_NUMBER_MAX INT64_C(999999999999999999) /* for stock, limits and money */
#define COUPON_PERCENT_SCALE 2
#define PUT_AHEAD_MAX_MS 60000 /* by how much another system's clock may be ahead */

/* What COUPON.PUT replies. The last two need UPDATE. */
enum put_outcome { PUT_KNOWN, PUT_STORED, PUT_UPDATED, PUT_DIFFERS };

/* Each is in the order of its enum, and ends with null. */
extern const char *const grant_state_words[]; /* with "all" after the states */
extern const char *const coupon_type_words[];
extern const char *const coupon_on_refund_words[];
extern const char *const grant_real_state_words[];
extern const char *const coupon_audience_words[];

/*
 * A coupon takes a meter at a claim, if one is free or idle. So this bounds the series on the
 * metrics page.
 */
#define CLAIM_METERS 100
#define CLAIM_METER_IDLE_MINUTES 10
#define CLAIM_OUTCOMES 11

extern const char *const claim_outcome_words[CLAIM_OUTCOMES];

/* What the writer counts of a coupon's claims, in its own memory. */
struct claim_meter {
    uint32_t serial; /* the coupon's, or zero */
    uint32_t last_minute;
    int64_t outcomes[CLAIM_OUTCOMES];
};

struct claim_meters {
    struct claim_meter each[CLAIM_METERS];
    int64_t unmetered; /* claims of coupons that found no meter */
};

static inline uint32_t claim_meter_minute(int64_t time_ms)
{
    return (uint32_t)(time_ms / 60000);
}

static inline bool claim_meter_is_idle(const struct claim_meter *meter, int64_t now_ms)
{
    return meter->serial == 0 ||
           claim_meter_minute(now_ms) - meter->last_minute > CLAIM_METER_IDLE_MINUTES;
}
