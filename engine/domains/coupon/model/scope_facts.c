#include "engine/domains/coupon/model/scope_facts.h"

#include "engine/domains/coupon/model/coupon_rows.h"
#include "engine/domains/coupon/model/coupon_summary.h"
#include "engine/domains/coupon/model/coverage.h"
#include "engine/domains/coupon/model/escrow.h"
#include "shm/containers/lazy_free.h"

static bool names_store(struct heap *heap, shm_ref scope_ref, struct bytes store)
{
    const struct coupon_scope *scope = heap_peek(heap, scope_ref);
    return scope_ref && index_find(&heap->latest, &scope->stores, store);
}

/* A coupon and one of its two scopes, both open for writing. `other` may be zero. */
struct scope_edit {
    struct state *state;
    shm_ref ref;
    struct coupon *coupon;
    struct coupon_scope *scope;
    shm_ref other;
};

static void index_under(const struct scope_edit *edit, struct bytes name)
{
    struct heap *heap = &edit->state->heap;
    const struct index *stores = &coupon_lists_of(edit->state)->stores;
    shm_ref ref = index_find(&heap->latest, stores, name);
    if (!ref) {
        ((struct store *)text_alloc(heap, sizeof(struct store), name, &ref))->summaries =
            (struct tree){.ties = TREE_TIES_BY_NAME, .tie_offset = SUMMARY_NAME_OFFSET};
        index_insert(heap, &coupon_edit_lists(edit->state)->stores, name, ref);
    }
    index_insert(heap, &edit->scope->stores, name, ref);
    struct tree_key key = coupon_key(coupon_name(edit->coupon));
    if (!names_store(heap, edit->other, name))
        tree_insert(heap, &((struct store *)heap_edit(heap, ref))->summaries, &key,
                    edit->coupon->summary);
}

static bool unindex_from(const struct scope_edit *edit, struct bytes name)
{
    struct heap *heap = &edit->state->heap;
    shm_ref ref = index_find(&heap->latest, &edit->scope->stores, name);
    if (ref)
        index_remove(heap, &edit->scope->stores, name, ref);
    if (!ref || names_store(heap, edit->other, name))
        return ref != 0;
    struct store *store = heap_edit(heap, ref);
    struct tree_key key = coupon_key(coupon_name(edit->coupon));
    tree_remove(heap, &store->summaries, &key, edit->coupon->summary);
    if (store->summaries.count == 0) {
        index_remove(heap, &coupon_edit_lists(edit->state)->stores, name, ref);
        heap_free(heap, ref);
    }
    return true;
}

/* Opens the staged scope, also of a dropped coupon. `edit->scope` is null if there is none. */
static bool open_staged(struct scope_edit *edit, struct state *state, struct bytes name)
{
    *edit =
        (struct scope_edit){state, index_find(&state->heap.latest, &state->root->coupons, name)};
    if (!edit->ref)
        return false;
    struct coupon *coupon = edit->coupon = heap_edit(&state->heap, edit->ref);
    edit->scope = coupon->staged_scope ? heap_edit(&state->heap, coupon->staged_scope) : NULL;
    edit->other = coupon->scope;
    return true;
}

static void set_staged(struct state *state, shm_ref ref, shm_ref staged)
{
    struct coupon *coupon = heap_edit(&state->heap, ref);
    deadline_index_move(&state->heap, &coupon_edit_lists(state)->staging, ref,
                        coupon->staged_scope ? 0 : DEADLINE_NEVER, staged ? 0 : DEADLINE_NEVER);
    coupon->staged_scope = staged;
    coupon_summary_refresh(&state->heap, ref);
}

void scope_swap(struct state *state, shm_ref ref)
{
    struct coupon *coupon = heap_edit(&state->heap, ref);
    shm_ref last = coupon->scope;
    coupon->scope = coupon->staged_scope;
    set_staged(state, ref, last);
}

static shm_ref add_scope(struct heap *heap, bool all_products)
{
    shm_ref ref;
    struct coupon_scope *scope = heap_alloc(heap, sizeof *scope, &ref);
    scope->stores.name_offset = sizeof(struct store);
    scope->rulesets.name_offset = sizeof(struct ruleset);
    scope->all_products = all_products;
    return ref;
}

static bool apply_begun(struct state *state, const void *data)
{
    const struct scope_begun *fact = data;
    struct scope_edit edit;
    if (!open_staged(&edit, state, fact->coupon) || edit.scope)
        return false;
    set_staged(state, edit.ref, add_scope(&state->heap, fact->all_products));
    return true;
}

static const struct fact_field begun_fields[] = {
    FACT_NAME(struct scope_begun, coupon),
    FACT_NUMBER(struct scope_begun, all_products, 0, 1),
};

const struct fact_type scope_begun = {
    .code = 0x59,
    FIELDS(begun_fields),
    .apply = apply_begun,
};

static const struct fact_field change_fields[] = {
    FACT_NAME(struct scope_change, coupon),
    FACT_OPTIONAL_NAME(struct scope_change, store),
    FACT_OPTIONAL_NAME(struct scope_change, product),
};

/* A name that is listed already is ignored. */
static bool apply_listed(struct state *state, const void *data)
{
    const struct scope_change *fact = data;
    struct scope_edit edit;
    if (!open_staged(&edit, state, fact->coupon) || !edit.scope)
        return false;
    if (fact->product.data)
        index_upsert(&state->heap, &edit.scope->products, fact->product, &(bool){0});
    if (fact->store.data && !names_store(&state->heap, edit.coupon->staged_scope, fact->store))
        index_under(&edit, fact->store);
    edit.scope->all_stores |= fact->store.data && fact->store.size == 0;
    return true;
}

const struct fact_type scope_listed = {
    .code = 0x5a,
    FIELDS(change_fields),
    .apply = apply_listed,
};

static bool apply_swapped(struct state *state, const void *data)
{
    struct scope_edit edit;
    if (!open_staged(&edit, state, ((const struct coupon_named *)data)->coupon) || !edit.scope)
        return false;
    scope_swap(state, edit.ref);
    coupon_note_scope(state, edit.ref);
    escrow_note_scoped(state, edit.ref);
    return !edit.coupon->dropped;
}

static const struct fact_field swapped_fields[] = {FACT_NAME(struct coupon_named, coupon)};

const struct fact_type scope_swapped = {
    .code = 0x5b,
    FIELDS(swapped_fields),
    .apply = apply_swapped,
};

static void dispose_ruleset(struct heap *heap, shm_ref ruleset)
{
    lazy_free_index(heap, &((const struct ruleset *)heap_peek(heap, ruleset))->rules, heap_free);
    heap_free(heap, ruleset);
}

static bool apply_trimmed(struct state *state, const void *data)
{
    const struct scope_change *fact = data;
    struct scope_edit edit;
    if (!open_staged(&edit, state, fact->coupon) || !edit.scope)
        return false;
    if (fact->store.data)
        return unindex_from(&edit, fact->store);
    if (edit.scope->stores.count > 0)
        return false;
    lazy_free_index(&state->heap, &edit.scope->products, heap_free);
    lazy_free_index(&state->heap, &edit.scope->rulesets, dispose_ruleset);
    heap_free(&state->heap, edit.coupon->staged_scope);
    set_staged(state, edit.ref, 0);
    coupon_free_name(state, edit.ref);
    return true;
}

const struct fact_type scope_trimmed = {
    .code = 0x5c,
    FIELDS(change_fields),
    .apply = apply_trimmed,
};

static void remove_named(struct heap *heap, struct index *index, struct bytes name)
{
    shm_ref record = index_find(&heap->latest, index, name);
    index_remove(heap, index, name, record);
    heap_free(heap, record);
}

/* Whether a rule, already counted, could leave a store that indexes the coupon with no product. */
static bool may_empty(const struct coupon_scope *scope, const struct ruleset *ruleset,
                      const struct scope_change *pair, enum verdict verdict)
{
    bool is_named_exclusion = verdict == VERDICT_EXCLUDED && pair->product.size > 0;
    if (pair->store.size == 0)
        return !(scope->all_products && is_named_exclusion);
    if (verdict == VERDICT_INCLUDED || ruleset->is_unlisted)
        return false;
    return pair->product.size == 0 ||
           (!scope->all_products && ruleset->withdrawn == scope->products.count);
}

static void count_rule(struct ruleset *ruleset, enum verdict verdict, bool is_listed,
                       uint32_t change)
{
    ruleset->included += verdict == VERDICT_INCLUDED ? change : 0;
    if (verdict == VERDICT_EXCLUDED && is_listed)
        ruleset->withdrawn = (ruleset->withdrawn + change) & ((1U << 24) - 1);
}

/* VERDICT_NONE removes a rule that is there. */
static void set_rule(const struct scope_edit *edit, const struct scope_change *pair,
                     enum verdict verdict)
{
    struct heap *heap = &edit->state->heap;
    struct coupon_scope *scope = edit->scope;
    struct coverage coverage = coverage_in(&heap->latest, edit->coupon->scope, pair->store);
    bool added;
    struct ruleset *ruleset = index_upsert(heap, &scope->rulesets, pair->store, &added);
    ruleset->rules.name_offset = sizeof(struct scope_rule);
    ruleset->is_unlisted = !coverage.listed;
    scope->has_every_ruleset |= pair->store.size == 0;

    struct scope_rule *rule = index_upsert(heap, &ruleset->rules, pair->product, &added);
    scope->rules += added;
    if (pair->product.size == 0) {
        ruleset->verdict = verdict & 3;
    } else {
        bool is_listed = coverage_has_by_lists(&heap->latest, &coverage, pair->product);
        count_rule(ruleset, rule->verdict, is_listed, UINT32_MAX);
        count_rule(ruleset, verdict, is_listed, 1);
    }
    rule->verdict = (uint16_t)verdict;
    scope->may_be_empty |= may_empty(scope, ruleset, pair, verdict);

    if (ruleset->is_unlisted && ruleset_includes_any(ruleset) &&
        !ruleset_includes_any(&coverage.ruleset))
        index_under(edit, pair->store);
    if (ruleset->is_unlisted && !ruleset_includes_any(ruleset))
        unindex_from(edit, pair->store);
    if (!verdict) {
        remove_named(heap, &ruleset->rules, pair->product);
        scope->rules--;
    }
    if (ruleset->rules.count == 0)
        remove_named(heap, &scope->rulesets, pair->store);
}

/* Gives a coupon that has no scope an empty one. */
static bool open_scope(struct scope_edit *edit, struct state *state, struct bytes name)
{
    struct heap *heap = &state->heap;
    shm_ref ref = coupon_find(&heap->latest, state->root, name);
    if (!ref)
        return false;
    struct coupon *coupon = heap_edit(heap, ref);
    if (!coupon->scope)
        coupon->scope = add_scope(heap, false);
    *edit = (struct scope_edit){state, ref, coupon, heap_edit(heap, coupon->scope),
                                coupon->staged_scope};
    return true;
}

static bool apply_ruled(struct state *state, const void *data)
{
    const struct scope_ruled *fact = data;
    struct scope_edit edit;
    if (!open_scope(&edit, state, fact->pair.coupon))
        return false;
    set_rule(&edit, &fact->pair, (enum verdict)fact->verdict);
    coupon_summary_refresh(&state->heap, edit.ref);
    coupon_note_scope(state, edit.ref);
    escrow_note_ruled(state, edit.ref, fact->pair.store, fact->pair.product);
    return true;
}

static const struct fact_field ruled_fields[] = {
    FACT_NAME(struct scope_ruled, pair.coupon),
    FACT_NAME(struct scope_ruled, pair.store),
    FACT_NAME(struct scope_ruled, pair.product),
    FACT_NUMBER(struct scope_ruled, verdict, VERDICT_INCLUDED, VERDICT_EXCLUDED),
};

const struct fact_type scope_ruled = {
    .code = 0x5e,
    FIELDS(ruled_fields),
    .apply = apply_ruled,
};

static bool apply_flipped(struct state *state, const void *data)
{
    const struct scope_change *fact = data;
    struct view *view = &state->heap.latest;
    struct scope_edit edit;
    if (fact->store.size == 0 || fact->product.size == 0 || !open_scope(&edit, state, fact->coupon))
        return false;
    struct coverage coverage = coverage_in(view, edit.coupon->scope, fact->store);
    set_rule(&edit, fact,
             ruleset_verdict(view, &coverage.ruleset, fact->product) ? VERDICT_NONE
             : coverage_has_by_lists(view, &coverage, fact->product) ? VERDICT_EXCLUDED
                                                                     : VERDICT_INCLUDED);
    coupon_summary_refresh(&state->heap, edit.ref);
    coupon_note_scope(state, edit.ref);
    escrow_note_scoped(state, edit.ref);
    return true;
}

const struct fact_type scope_flipped = {
    .code = 0x5d,
    FIELDS(change_fields),
    .apply = apply_flipped,
};
