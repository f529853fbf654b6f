/*
 * A scope says where a coupon applies: a list of stores, a list of products, and rules that
 * override those lists. A rule includes or excludes a product in a store; an empty name in it means
 * every store or every product. The first of these decides: the pair's rule; an exclusion of the
 * store or of the product; an inclusion of either; the rule for everything; the lists.
 *
 * So that a page need not look at every coupon, each store has an index of the coupons that may
 * apply in it. STORES ALL, and what is included in every store, is indexed under EVERY_STORE.
 *
 * Readers go by a coupon's `scope`. At times it also has a `staged_scope`: the next scope while
 * that is being built, and then, after one fact has swapped the two, the old one while it is being
 * removed. A store indexes the coupon while either scope names it, so as long as there is a staged
 * scope a reader must check each coupon that it finds against `scope`.
 */
#pragma once

#include "engine/domains/coupon/model/coupon.h"
#include "engine/domains/coupon/model/coupon_constants.h"

#define EVERY_STORE BYTES("")
#define EVERY_PRODUCT BYTES("")

/* Its name follows. It exists while a coupon is indexed under it. */
struct store {
    struct tree summaries;
};

struct coupon_scope {
    struct index stores;   /* of struct store */
    struct index products; /* of names */
    struct index rulesets;
    uint32_t rules; /* in all rulesets */
    uint16_t all_stores : 1, all_products : 1;
    uint16_t may_be_empty : 1;      /* a store that it lists may have no product left */
    uint16_t has_every_ruleset : 1; /* one for EVERY_STORE */
    uint16_t unused;
};

/* Where a store's rule and a product's disagree, the higher value wins. */
enum verdict { VERDICT_NONE, VERDICT_INCLUDED, VERDICT_EXCLUDED };

/* Its product's name follows. */
struct scope_rule {
    uint16_t verdict;
};

/* A scope's rules for one store. The store's name follows. */
struct ruleset {
    struct index rules;
    uint32_t included;        /* how many rules include a named product */
    uint32_t withdrawn : 24;  /* how many exclude a named product that the lists cover here */
    uint32_t verdict : 2;     /* of the rule for EVERY_PRODUCT */
    uint32_t is_unlisted : 1; /* by STORES, so indexed only while a rule includes anything */
};

_Static_assert(sizeof(struct coupon_scope) == 56 && sizeof(struct ruleset) == 24, "shared layout");
_Static_assert(SCOPE_RULES_MAX < 1 << 24, "any number of them can be withdrawn");

static inline bool ruleset_includes_any(const struct ruleset *ruleset)
{
    return ruleset->included > 0 || ruleset->verdict == VERDICT_INCLUDED;
}
