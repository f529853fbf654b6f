/* How coupons and wallets are defragmented, and what memory is promised to them. */
#pragma once

#include "engine/core/state.h"

void coupon_defrag(struct defrag_walk *walk, struct state *state);
void coupon_promise(const struct state *state, struct margins *margins);
