/*
 * Where a coupon applies: a set of stores, a set of products, and the single pairs for which the
 * answer is flipped. So that a page need not look at every coupon, each store also lists those that
 * are filed under it. STORES ALL is filed under the store whose name is empty.
 *
 * A coupon has its scope, which readers go by, and at times a spare: the next one while that is
 * being filed, then the last one while it is being unfiled. One fact swaps the two. A store lists
 * the coupon while either names it, so until the spare has gone a reader checks with the scope.
 */
#pragma once

#include "engine/coupon/coupon.h"

#define SCOPE_NAMES_MAX 100000
#define SCOPE_PAIRS_MAX 1000000
#define EVERY_STORE BYTES("")

/* Its name follows. It exists while a coupon is filed under it. */
struct store {
    struct tree cards;
};

struct coupon_scope {
    struct index stores;   /* of the stores' own records */
    struct index products; /* of names */
    struct index sites;
    uint32_t pairs; /* flipped, in all sites */
    uint16_t all_stores : 1, all_products : 1;
    uint16_t may_be_void : 1; /* a store that it lists may have no product left */
    uint16_t unused;
};

/* A store in which some pairs are flipped. Its name follows. */
struct site {
    struct index flipped; /* of products' names */
    uint32_t excluded;    /* how many of those are withdrawn; the others are added */
    uint32_t is_guest;    /* the store is in the scope only for what is added */
};

_Static_assert(sizeof(struct coupon_scope) == 56 && sizeof(struct site) == 24, "shared layout");

/* Coupons and cards go by name. The score is its first eight bytes, which settle most searches. */
static inline struct tree_key coupon_key(struct bytes name)
{
    uint64_t start = 0;
    bytes_copy(&start, (struct bytes){name.data, MIN(name.size, sizeof start)});
    return (struct tree_key){(int64_t)(__builtin_bswap64(start) ^ UINT64_C(1) << 63), .name = name};
}

/* A scope as one store sees it. */
struct reach {
    bool listed, all_products;
    struct index products;
    struct site site;
};

/* `scope` may be zero, which reaches nowhere. */
struct reach reach_in(struct view *view, shm_ref scope, struct bytes store);

bool reach_covers(struct view *view, const struct reach *reach, struct bytes product);

static inline bool reach_covers_any(const struct reach *reach)
{
    return reach->site.flipped.count > reach->site.excluded ||
           (reach->listed && (reach->all_products || reach->products.count > reach->site.excluded));
}

/* For an `apply`: makes a coupon's spare, which may be none, its scope. */
void scope_swap(struct state *state, shm_ref ref);

/* Starts a spare that is empty. */
struct scope_begun {
    struct bytes coupon;
    int64_t all_products;
};

/*
 * Listed: one of the two joins the spare. Flipped: the pair changes sides in the scope. Shed: the
 * store leaves the spare or, with none, the spare goes.
 */
struct scope_change {
    struct bytes coupon, store, product;
};

extern const struct fact_type scope_begun, scope_listed, scope_swapped, scope_shed, scope_flipped;
