/*
 * Stores with one shopper each, who has 50 grants of that store's coupons, and a cart of 20 lines.
 * Half of the coupons list their products.
 */
#pragma once

#include "perf/harness/comparison.h"

void carts_fill(struct side *side);

/* Prices any store's cart. Every server has to give the very same price. */
struct load carts_load(const struct settings *settings);
