/*
 * The validator: checks each coupon's counts against the wallets, and its scopes against the
 * stores.
 */
#pragma once

#include "engine/core/state.h"

void coupon_check(struct audit *audit, const struct root *root);
