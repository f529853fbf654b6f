/*
 * Stores with a page of coupons each. Coupon n is in store n % stores. Each store has one regular
 * customer, who has claimed all its coupons.
 */
#pragma once

#include "perf/harness/comparison.h"

#define PAGE_COUPONS 200

uint32_t store_pages_stores(const struct settings *settings);
void store_pages_fill(struct side *side);

/* Any store's page, for its regular. */
struct load store_pages_load(const struct settings *settings);

/* A store's name and its regular's. */
void store_pages_name(const struct settings *settings, uint32_t store, char text[2][NAME_SIZE],
                      hotshelf_value names[2]);

void store_pages_check(const struct settings *settings, uint32_t store,
                       const hotshelf_offer offers[PAGE_COUPONS]);
