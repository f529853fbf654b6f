/* The coupon commands' parameters and handlers, which commands.c lists. */
#pragma once

#include "engine/coupon/coupon.h"
#include "engine/probe.h"

/* Finds the coupon that the first argument names, or refuses with NOT_FOUND and returns zero. */
shm_ref coupon_require(struct call *call);

/* Adds {type, amount, percent, cap, minspend, data} to a map. */
#define COUPON_OFFER_FIELDS 6
void coupon_reply_offer(struct call *call, const struct coupon *coupon);

extern const char *const grant_state_words[];
extern const struct command coupon_define, coupon_info, coupon_claim, coupon_wallet;
