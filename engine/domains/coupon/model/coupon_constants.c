#include "engine/domains/coupon/model/coupon_constants.h"

#include <stddef.h>

const char *const grant_state_words[] = {"ready",   "held", "used", "expired",
                                         "revoked", "all",  NULL};
const char *const grant_real_state_words[] = {"ready", "held", "used", "expired", "revoked", NULL};
const char *const coupon_audience_words[] = {"public", "push", NULL};
const char *const coupon_type_words[] = {"store", "shipping", "redpacket", "product", NULL};
const char *const coupon_on_refund_words[] = {"restore", "keep", NULL};
