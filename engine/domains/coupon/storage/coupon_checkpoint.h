/*
 * Coupons in a checkpoint: each with its scopes, the blocks, and then the wallets, which name
 * coupons by serial.
 */
#pragma once

#include "engine/core/domain.h"

extern const struct saved_form coupon_saved_form;
