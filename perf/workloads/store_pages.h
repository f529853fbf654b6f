/* Stores with a page of coupons each. Coupon n is in store n % stores, whose one regular has it. */
#pragma once

#include "perf/harness/comparison.h"

#define PAGE_COUPONS 200

uint32_t market_stores(const struct settings *settings);
void market_fill(struct side *side);

/* Any store's page, for its regular. */
struct load market_pages(const struct settings *settings);

/* A store's name and its regular's. */
void market_name(const struct settings *settings, uint32_t store, char text[2][NAME_SIZE],
                 hotshelf_value names[2]);

void market_check_page(const struct settings *settings, uint32_t store,
                       const hotshelf_offer offers[PAGE_COUPONS]);
