/* Which products a scope covers in one store. scope.h says how its rules and lists combine. */
#pragma once

#include "engine/domains/coupon/model/scope.h"

/* A scope as one store sees it. */
struct coverage {
    bool listed, all_products;
    struct index products;
    struct ruleset ruleset, every; /* the store's own, and that of EVERY_STORE */
};

/* `scope` may be zero, which covers nothing. */
struct coverage coverage_in(struct view *view, shm_ref scope, struct bytes store);

static inline bool coverage_has_by_lists(struct view *view, const struct coverage *coverage,
                                         struct bytes product)
{
    return coverage->listed &&
           (coverage->all_products || index_find(view, &coverage->products, product));
}

bool coverage_has_by_rules(struct view *view, const struct coverage *coverage,
                           struct bytes product);

static inline bool coverage_has(struct view *view, const struct coverage *coverage,
                                struct bytes product)
{
    return coverage->ruleset.rules.count || coverage->every.rules.count
               ? coverage_has_by_rules(view, coverage, product)
               : coverage_has_by_lists(view, coverage, product);
}

/* Under rules for every store, the first may have to try each product; the second says yes. */
bool coverage_has_any(struct view *view, const struct coverage *coverage);
bool coverage_may_have_any(const struct coverage *coverage);

enum verdict ruleset_verdict(struct view *view, const struct ruleset *ruleset,
                             struct bytes product);
