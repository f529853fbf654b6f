/* The coupons' part in a sharded cluster. */
#pragma once

#include "engine/sharding/sharded_form.h"

extern const struct sharded_form coupon_sharded_form;
