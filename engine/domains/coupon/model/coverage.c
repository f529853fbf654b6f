#include "engine/domains/coupon/model/coverage.h"

static bool fetch_ruleset(struct view *view, const struct coupon_scope *scope, struct bytes store,
                          struct ruleset *ruleset)
{
    shm_ref ref = index_find(view, &scope->rulesets, store);
    if (ref)
        *ruleset = *(const struct ruleset *)view_fetch(view, ref, sizeof *ruleset, ruleset);
    return ref != 0;
}

struct coverage coverage_in(struct view *view, shm_ref scope_ref, struct bytes store)
{
    if (!scope_ref)
        return (struct coverage){0};
    struct coupon_scope copy;
    const struct coupon_scope *scope = view_fetch(view, scope_ref, sizeof copy, &copy);
    struct coverage coverage = {.all_products = scope->all_products, .products = scope->products};
    coverage.listed =
        scope->rulesets.count > 0 && fetch_ruleset(view, scope, store, &coverage.ruleset)
            ? !coverage.ruleset.is_unlisted
            : scope->all_stores || index_find(view, &scope->stores, store);
    if (scope->has_every_ruleset)
        fetch_ruleset(view, scope, EVERY_STORE, &coverage.every);
    return coverage;
}

enum verdict ruleset_verdict(struct view *view, const struct ruleset *ruleset, struct bytes product)
{
    struct scope_rule copy;
    shm_ref ref = ruleset->rules.count > 0 ? index_find(view, &ruleset->rules, product) : 0;
    return ref ? ((const struct scope_rule *)view_fetch(view, ref, sizeof copy, &copy))->verdict
               : VERDICT_NONE;
}

bool coverage_has_by_rules(struct view *view, const struct coverage *coverage, struct bytes product)
{
    enum verdict verdict = ruleset_verdict(view, &coverage->ruleset, product);
    if (!verdict) {
        enum verdict of_store = coverage->ruleset.verdict;
        enum verdict of_product = ruleset_verdict(view, &coverage->every, product);
        verdict = of_store || of_product ? MAX(of_store, of_product) : coverage->every.verdict;
    }
    return verdict ? verdict == VERDICT_INCLUDED : coverage_has_by_lists(view, coverage, product);
}

struct search {
    struct view *view;
    const struct coverage *coverage;
    size_t name_offset;
    bool found;
};

static void try_product(shm_ref ref, void *context)
{
    struct search *search = context;
    struct name_copy copy;
    struct bytes product = text_fetch_name(search->view, ref, search->name_offset, &copy);
    search->found |= product.size > 0 && coverage_has(search->view, search->coverage, product);
}

static bool covers_one_of(struct view *view, const struct coverage *coverage,
                          const struct index *products)
{
    struct search search = {view, coverage, products->name_offset};
    uint32_t cursor = 0;
    do
        cursor = index_scan(view, products, cursor, try_product, &search);
    while (cursor != 0 && !search.found && !view->lapped);
    return search.found;
}

enum answer { NO, YES, MAYBE };

static enum answer has_any_by_counts(const struct coverage *coverage)
{
    const struct ruleset *ruleset = &coverage->ruleset;
    const struct ruleset *every = &coverage->every;
    if (ruleset->included > 0 || ruleset->verdict)
        return ruleset_includes_any(ruleset) ? YES : NO;
    /* Rules name finitely many products, so if all others are covered then some product is. */
    if (every->verdict ? every->verdict == VERDICT_INCLUDED
                       : coverage->listed && coverage->all_products)
        return YES;
    if (every->rules.count == 0)
        return coverage->listed && coverage->products.count > ruleset->withdrawn ? YES : NO;
    return every->included > 0 || (coverage->listed && !every->verdict) ? MAYBE : NO;
}

bool coverage_may_have_any(const struct coverage *coverage)
{
    return has_any_by_counts(coverage) != NO;
}

bool coverage_has_any(struct view *view, const struct coverage *coverage)
{
    const struct ruleset *every = &coverage->every;
    enum answer answer = has_any_by_counts(coverage);
    if (answer != MAYBE)
        return answer == YES;
    return (every->included > 0 && covers_one_of(view, coverage, &every->rules)) ||
           (coverage->listed && !every->verdict &&
            covers_one_of(view, coverage, &coverage->products));
}
