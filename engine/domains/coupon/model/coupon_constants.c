#include "engine/domains/coupon/model/coupon_constants.h"

#include <stddef.h>

const char *const grant_state_words[] = {"ready",   "held", "used", "expired",
                                         "revoked", "all",  NULL};
const char *const grant_real_state_words[] = {"ready", "held", "used", "expired", "revoked", NULL};
const char *const coupon_audience_words[] = {"public", "push", NULL};
const char *const coupon_type_words[] = {"store", "shipping", "redpacket", "product", NULL};
const char *const coupon_on_refund_words[] = {"restore", "keep", NULL};

const char *const claim_outcome_words[CLAIM_OUTCOMES] = {
    "ok",         "repeat",         "BLOCKED",  "PAUSED",       "NOT_STARTED", "ENDED",
    "USER_LIMIT", "USER_DAY_LIMIT", "SOLD_OUT", "DAY_SOLD_OUT", "other",
};
