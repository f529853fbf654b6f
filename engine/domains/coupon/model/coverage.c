#include "engine/domains/coupon/model/coverage.h"

static bool fetch_site(struct view *view, const struct coupon_scope *scope, struct bytes store,
                       struct site *site)
{
    shm_ref ref = index_find(view, &scope->sites, store);
    if (ref)
        *site = *(const struct site *)view_fetch(view, ref, sizeof *site, site);
    return ref != 0;
}

struct reach reach_in(struct view *view, shm_ref scope_ref, struct bytes store)
{
    if (!scope_ref)
        return (struct reach){0};
    struct coupon_scope copy;
    const struct coupon_scope *scope = view_fetch(view, scope_ref, sizeof copy, &copy);
    struct reach reach = {.all_products = scope->all_products, .products = scope->products};
    reach.listed = scope->sites.count > 0 && fetch_site(view, scope, store, &reach.site)
                       ? !reach.site.is_guest
                       : scope->all_stores || index_find(view, &scope->stores, store);
    if (scope->has_every_site)
        fetch_site(view, scope, EVERY_STORE, &reach.every);
    return reach;
}

enum verdict site_verdict(struct view *view, const struct site *site, struct bytes product)
{
    struct scope_rule copy;
    shm_ref ref = site->rules.count > 0 ? index_find(view, &site->rules, product) : 0;
    return ref ? ((const struct scope_rule *)view_fetch(view, ref, sizeof copy, &copy))->verdict
               : VERDICT_NONE;
}

bool reach_covers_by_rules(struct view *view, const struct reach *reach, struct bytes product)
{
    enum verdict verdict = site_verdict(view, &reach->site, product);
    if (!verdict) {
        enum verdict of_store = reach->site.verdict;
        enum verdict of_product = site_verdict(view, &reach->every, product);
        verdict = of_store || of_product ? MAX(of_store, of_product) : reach->every.verdict;
    }
    return verdict ? verdict == VERDICT_INCLUDED : reach_covers_by_lists(view, reach, product);
}

struct search {
    struct view *view;
    const struct reach *reach;
    size_t name_offset;
    bool found;
};

static void try_product(shm_ref ref, void *context)
{
    struct search *search = context;
    struct name_copy copy;
    struct bytes product = text_fetch_name(search->view, ref, search->name_offset, &copy);
    search->found |= product.size > 0 && reach_covers(search->view, search->reach, product);
}

static bool covers_one_of(struct view *view, const struct reach *reach,
                          const struct index *products)
{
    struct search search = {view, reach, products->name_offset};
    uint32_t cursor = 0;
    do
        cursor = index_scan(view, products, cursor, try_product, &search);
    while (cursor != 0 && !search.found && !view->lapped);
    return search.found;
}

bool reach_covers_any(struct view *view, const struct reach *reach)
{
    const struct site *site = &reach->site;
    const struct site *every = &reach->every;
    if (site->included > 0 || site->verdict)
        return site_includes_any(site);
    /* Rules name only so many products, so whatever covers the rest covers some. */
    if (every->verdict ? every->verdict == VERDICT_INCLUDED : reach->listed && reach->all_products)
        return true;
    if (every->rules.count == 0)
        return reach->listed && reach->products.count > site->withdrawn;
    return (every->included > 0 && covers_one_of(view, reach, &every->rules)) ||
           (reach->listed && !every->verdict && covers_one_of(view, reach, &reach->products));
}
