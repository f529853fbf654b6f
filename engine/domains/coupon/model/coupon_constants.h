/* What callers outside the domain need of its words and limits. */
#pragma once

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
