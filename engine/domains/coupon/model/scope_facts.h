/* The facts that build, swap and remove scopes, and set their rules. scope.h has the design. */
#pragma once

#include "engine/domains/coupon/model/scope.h"

/* For an `apply`: exchanges a coupon's scope and its staged scope, either of which may be none. */
void scope_swap(struct state *state, shm_ref ref);

/* Gives a coupon an empty staged scope. */
struct scope_begun {
    struct bytes coupon;
    int64_t all_products;
};

/*
 * The struct of three facts. scope_listed adds the store or the product to the staged scope.
 *
 * scope_trimmed removes the store from the staged scope or, with no store, frees that scope.
 *
 * scope_flipped removes the rule of a named pair or, if it has none, adds the one that reverses
 * what the lists say.
 */
struct scope_change {
    struct bytes coupon, store, product;
};

/* Sets a rule in the scope that readers see. */
struct scope_ruled {
    struct scope_change pair;
    int64_t verdict;
};

extern const struct fact_type scope_ruled, scope_begun, scope_listed, scope_swapped, scope_trimmed,
    scope_flipped;
