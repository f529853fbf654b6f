/* Which products a scope covers in one store. scope.h says how its rules and lists combine. */
#pragma once

#include "engine/domains/coupon/model/scope.h"

/* A scope as one store sees it. */
struct reach {
    bool listed, all_products;
    struct index products;
    struct site site, every; /* the store's own, and that of EVERY_STORE */
};

/* `scope` may be zero, which reaches nowhere. */
struct reach reach_in(struct view *view, shm_ref scope, struct bytes store);

static inline bool reach_covers_by_lists(struct view *view, const struct reach *reach,
                                         struct bytes product)
{
    return reach->listed && (reach->all_products || index_find(view, &reach->products, product));
}

bool reach_covers_by_rules(struct view *view, const struct reach *reach, struct bytes product);

static inline bool reach_covers(struct view *view, const struct reach *reach, struct bytes product)
{
    return reach->site.rules.count || reach->every.rules.count
               ? reach_covers_by_rules(view, reach, product)
               : reach_covers_by_lists(view, reach, product);
}

bool reach_covers_any(struct view *view, const struct reach *reach);

enum verdict site_verdict(struct view *view, const struct site *site, struct bytes product);
