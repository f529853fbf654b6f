/* Goes through a coupon's scope a bucket at a time, in any view, from a cursor that is a number. */
#pragma once

#include "engine/domains/coupon/model/scope.h"

#define SCOPE_BUCKET_BITS 20 /* for a cursor of index_scan(), in any index of a scope */
#define SCOPE_PLACE_BITS 10
#define SCOPE_CURSOR_AT(part) ((int64_t)(part) << (2 * SCOPE_BUCKET_BITS + SCOPE_PLACE_BITS))

enum scope_part { SCOPE_STORES, SCOPE_PRODUCTS, SCOPE_INCLUDED, SCOPE_EXCLUDED, SCOPE_PARTS };

/* A store or a product, or a rule, which has both. */
struct scope_item {
    uint32_t part;
    shm_ref store, product;
};

struct scope_walk {
    struct view *view;
    struct coupon_scope scope;
    /* Both kinds of rule are found in one pass, which has SCOPE_INCLUDED. */
    struct scope_position {
        uint32_t part, bucket;
        uint32_t place, rule_bucket; /* of a ruleset within that bucket, and within that ruleset */
    } at;
    struct buffer items; /* of struct scope_item; the caller frees it */
    size_t visited;
    uint32_t place;  /* of the next ruleset in the bucket at hand */
    shm_ref ruleset; /* the one that `at` names, or zero if the bucket has too few */
};

/* A cursor holds while the scope does not change. It stays below 2^53. */
struct scope_walk scope_walk_open(struct view *view, shm_ref coupon, int64_t cursor);
int64_t scope_walk_cursor(const struct scope_walk *walk);

static inline bool scope_walk_is_over(const struct scope_walk *walk)
{
    return walk->at.part > SCOPE_INCLUDED;
}

/* Adds one bucket's worth to `items`, and moves on. */
void scope_walk_advance(struct scope_walk *walk);

struct bytes scope_item_store(struct view *view, const struct scope_item *item,
                              struct name_copy *copy);
struct bytes scope_item_product(struct view *view, const struct scope_item *item,
                                struct name_copy *copy);
