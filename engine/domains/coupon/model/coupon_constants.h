/* What callers outside the domain need of its words and limits. */
#pragma once

#define SCOPE_NAMES_MAX 100000 /* stores and products together */

/* Each is in the order of its enum, and ends with null. */
extern const char *const grant_state_words[]; /* with "all" after the states */
extern const char *const coupon_type_words[];
extern const char *const coupon_on_refund_words[];
