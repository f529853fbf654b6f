/* The facts that build, swap and remove scopes, and set their rules. scope.h has the design. */
#pragma once

#include "engine/domains/coupon/model/scope.h"

/* For an `apply`: makes a coupon's spare, which may be none, its scope. */
void scope_swap(struct state *state, shm_ref ref);

/* Starts a spare that is empty. */
struct scope_begun {
    struct bytes coupon;
    int64_t all_products;
};

/*
 * Listed: one of the two joins the spare. Shed: the store leaves the spare or, with none, the spare
 * goes. Flipped: a named pair loses its rule or, having none, gets the one that overturns the
 * lists.
 */
struct scope_change {
    struct bytes coupon, store, product;
};

/* Sets a rule of the scope's. */
struct scope_ruled {
    struct scope_change pair;
    int64_t verdict;
};

extern const struct fact_type scope_ruled, scope_begun, scope_listed, scope_swapped, scope_shed,
    scope_flipped;
