/*
 * Where a coupon applies: a set of stores, a set of products, and rules that override those two
 * lists. A rule includes or excludes a product in a store, and an empty name there is every one.
 * The first of these decides: the pair's rule; an exclusion of the store or of the product; an
 * inclusion of either; the rule for everything; the lists.
 *
 * So that a page need not look at every coupon, each store also lists those that are filed under
 * it. STORES ALL, and what is included in every store, is filed under the store with no name.
 *
 * A coupon has its scope, which readers go by, and at times a spare: the next one while that is
 * being filed, then the last one while it is being unfiled. One fact swaps the two. A store lists
 * the coupon while either names it, so until the spare has gone a reader checks with the scope.
 */
#pragma once

#include "engine/domains/coupon/model/coupon.h"
#include "engine/domains/coupon/model/coupon_terms.h"

#define SCOPE_RULES_MAX 1000000
#define EVERY_STORE BYTES("")
#define EVERY_PRODUCT BYTES("")

/* Its name follows. It exists while a coupon is filed under it. */
struct store {
    struct tree cards;
};

struct coupon_scope {
    struct index stores;   /* of the stores' own records */
    struct index products; /* of names */
    struct index sites;
    uint32_t rules; /* in all sites */
    uint16_t all_stores : 1, all_products : 1;
    uint16_t may_be_void : 1;    /* a store that it lists may have no product left */
    uint16_t has_every_site : 1; /* that of EVERY_STORE */
    uint16_t unused;
};

/* Between a store's rule and a product's, the later of these prevails. */
enum verdict { VERDICT_NONE, VERDICT_INCLUDED, VERDICT_EXCLUDED };

/* Its product's name follows. */
struct scope_rule {
    uint16_t verdict;
};

/* A store that has rules. Its name follows. */
struct site {
    struct index rules;
    uint32_t included;       /* how many rules include a named product */
    uint32_t withdrawn : 24; /* how many exclude a named product that the lists cover here */
    uint32_t verdict : 2;    /* of the rule for EVERY_PRODUCT */
    uint32_t is_guest : 1; /* it is not listed, and is filed only while a rule includes anything */
};

_Static_assert(sizeof(struct coupon_scope) == 56 && sizeof(struct site) == 24, "shared layout");
_Static_assert(SCOPE_RULES_MAX < 1 << 24, "any number of them can be withdrawn");

static inline bool site_includes_any(const struct site *site)
{
    return site->included > 0 || site->verdict == VERDICT_INCLUDED;
}
