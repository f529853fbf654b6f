#include "engine/domains/coupon/model/scope_facts.h"

#include "engine/domains/coupon/model/coupon_summary.h"
#include "engine/domains/coupon/model/coverage.h"
#include "shm/containers/lazy_free.h"

static bool names_store(struct heap *heap, shm_ref scope_ref, struct bytes store)
{
    const struct coupon_scope *scope = heap_peek(heap, scope_ref);
    return scope_ref && index_find(&heap->latest, &scope->stores, store);
}

/* A coupon that is open for writing, one of its scopes likewise, and the other, which may be 0. */
struct filing {
    struct state *state;
    shm_ref ref;
    struct coupon *coupon;
    struct coupon_scope *scope;
    shm_ref other;
};

static void file_under(const struct filing *filing, struct bytes name)
{
    struct heap *heap = &filing->state->heap;
    const struct index *stores = &coupon_lists_of(filing->state)->stores;
    shm_ref ref = index_find(&heap->latest, stores, name);
    if (!ref) {
        ((struct store *)text_alloc(heap, sizeof(struct store), name, &ref))->cards =
            (struct tree){.ties = TREE_TIES_BY_NAME, .tie_offset = CARD_NAME_OFFSET};
        index_insert(heap, &coupon_edit_lists(filing->state)->stores, name, ref);
    }
    index_insert(heap, &filing->scope->stores, name, ref);
    struct tree_key key = coupon_key(coupon_name(filing->coupon));
    if (!names_store(heap, filing->other, name))
        tree_insert(heap, &((struct store *)heap_edit(heap, ref))->cards, &key,
                    filing->coupon->card);
}

static bool unfile_from(const struct filing *filing, struct bytes name)
{
    struct heap *heap = &filing->state->heap;
    shm_ref ref = index_find(&heap->latest, &filing->scope->stores, name);
    if (ref)
        index_remove(heap, &filing->scope->stores, name, ref);
    if (!ref || names_store(heap, filing->other, name))
        return ref != 0;
    struct store *store = heap_edit(heap, ref);
    struct tree_key key = coupon_key(coupon_name(filing->coupon));
    tree_remove(heap, &store->cards, &key, filing->coupon->card);
    if (store->cards.count == 0) {
        index_remove(heap, &coupon_edit_lists(filing->state)->stores, name, ref);
        heap_free(heap, ref);
    }
    return true;
}

/* A dropped coupon is found too. Its `scope` is null if it has no spare. */
static bool open_spare(struct filing *filing, struct state *state, struct bytes name)
{
    *filing = (struct filing){state, index_find(&state->heap.latest, &state->root->coupons, name)};
    if (!filing->ref)
        return false;
    struct coupon *coupon = filing->coupon = heap_edit(&state->heap, filing->ref);
    filing->scope = coupon->spare ? heap_edit(&state->heap, coupon->spare) : NULL;
    filing->other = coupon->scope;
    return true;
}

static void set_spare(struct state *state, shm_ref ref, shm_ref spare)
{
    struct coupon *coupon = heap_edit(&state->heap, ref);
    deadline_index_move(&state->heap, &coupon_edit_lists(state)->unsettled, ref,
                        coupon->spare ? 0 : DEADLINE_NEVER, spare ? 0 : DEADLINE_NEVER);
    coupon->spare = spare;
    card_refresh(&state->heap, ref);
}

void scope_swap(struct state *state, shm_ref ref)
{
    struct coupon *coupon = heap_edit(&state->heap, ref);
    shm_ref last = coupon->scope;
    coupon->scope = coupon->spare;
    set_spare(state, ref, last);
}

static shm_ref add_scope(struct heap *heap, bool all_products)
{
    shm_ref ref;
    struct coupon_scope *scope = heap_alloc(heap, sizeof *scope, &ref);
    scope->stores.name_offset = sizeof(struct store);
    scope->sites.name_offset = sizeof(struct site);
    scope->all_products = all_products;
    return ref;
}

static bool apply_begun(struct state *state, const void *data)
{
    const struct scope_begun *fact = data;
    struct filing filing;
    if (!open_spare(&filing, state, fact->coupon) || filing.scope)
        return false;
    set_spare(state, filing.ref, add_scope(&state->heap, fact->all_products));
    return true;
}

static const struct fact_field begun_fields[] = {
    FACT_NAME(struct scope_begun, coupon),
    FACT_NUMBER(struct scope_begun, all_products, 0, 1),
};

const struct fact_type scope_begun = {0x59, FIELDS(begun_fields), apply_begun};

static const struct fact_field change_fields[] = {
    FACT_NAME(struct scope_change, coupon),
    FACT_OPTIONAL_NAME(struct scope_change, store),
    FACT_OPTIONAL_NAME(struct scope_change, product),
};

/* A name that is there already is passed over. */
static bool apply_listed(struct state *state, const void *data)
{
    const struct scope_change *fact = data;
    struct filing filing;
    if (!open_spare(&filing, state, fact->coupon) || !filing.scope)
        return false;
    if (fact->product.data)
        index_upsert(&state->heap, &filing.scope->products, fact->product, &(bool){0});
    if (fact->store.data && !names_store(&state->heap, filing.coupon->spare, fact->store))
        file_under(&filing, fact->store);
    filing.scope->all_stores |= fact->store.data && fact->store.size == 0;
    return true;
}

const struct fact_type scope_listed = {0x5a, FIELDS(change_fields), apply_listed};

static bool apply_swapped(struct state *state, const void *data)
{
    struct filing filing;
    if (!open_spare(&filing, state, ((const struct coupon_named *)data)->coupon) || !filing.scope)
        return false;
    scope_swap(state, filing.ref);
    return !filing.coupon->dropped;
}

static const struct fact_field swapped_fields[] = {FACT_NAME(struct coupon_named, coupon)};

const struct fact_type scope_swapped = {0x5b, FIELDS(swapped_fields), apply_swapped};

static void dispose_site(struct heap *heap, shm_ref site)
{
    lazy_free_index(heap, &((const struct site *)heap_peek(heap, site))->rules, heap_free);
    heap_free(heap, site);
}

static bool apply_shed(struct state *state, const void *data)
{
    const struct scope_change *fact = data;
    struct filing filing;
    if (!open_spare(&filing, state, fact->coupon) || !filing.scope)
        return false;
    if (fact->store.data)
        return unfile_from(&filing, fact->store);
    if (filing.scope->stores.count > 0)
        return false;
    lazy_free_index(&state->heap, &filing.scope->products, heap_free);
    lazy_free_index(&state->heap, &filing.scope->sites, dispose_site);
    heap_free(&state->heap, filing.coupon->spare);
    set_spare(state, filing.ref, 0);
    coupon_free_name(state, filing.ref);
    return true;
}

const struct fact_type scope_shed = {0x5c, FIELDS(change_fields), apply_shed};

static void remove_named(struct heap *heap, struct index *index, struct bytes name)
{
    shm_ref record = index_find(&heap->latest, index, name);
    index_remove(heap, index, name, record);
    heap_free(heap, record);
}

/* Whether a rule, once it is counted, could leave a store that lists the coupon with no product. */
static bool may_void(const struct coupon_scope *scope, const struct site *site,
                     const struct scope_change *pair, enum verdict verdict)
{
    bool is_named_exclusion = verdict == VERDICT_EXCLUDED && pair->product.size > 0;
    if (pair->store.size == 0)
        return !(scope->all_products && is_named_exclusion);
    if (verdict == VERDICT_INCLUDED || site->is_guest)
        return false;
    return pair->product.size == 0 ||
           (!scope->all_products && site->withdrawn == scope->products.count);
}

static void count_rule(struct site *site, enum verdict verdict, bool is_listed, uint32_t change)
{
    site->included += verdict == VERDICT_INCLUDED ? change : 0;
    if (verdict == VERDICT_EXCLUDED && is_listed)
        site->withdrawn = (site->withdrawn + change) & ((1U << 24) - 1);
}

/* VERDICT_NONE removes a rule that is there. */
static void set_rule(const struct filing *filing, const struct scope_change *pair,
                     enum verdict verdict)
{
    struct heap *heap = &filing->state->heap;
    struct coupon_scope *scope = filing->scope;
    struct reach reach = reach_in(&heap->latest, filing->coupon->scope, pair->store);
    bool added;
    struct site *site = index_upsert(heap, &scope->sites, pair->store, &added);
    site->rules.name_offset = sizeof(struct scope_rule);
    site->is_guest = !reach.listed;
    scope->has_every_site |= pair->store.size == 0;

    struct scope_rule *rule = index_upsert(heap, &site->rules, pair->product, &added);
    scope->rules += added;
    if (pair->product.size == 0) {
        site->verdict = verdict & 3;
    } else {
        bool is_listed = reach_covers_by_lists(&heap->latest, &reach, pair->product);
        count_rule(site, rule->verdict, is_listed, UINT32_MAX);
        count_rule(site, verdict, is_listed, 1);
    }
    rule->verdict = (uint16_t)verdict;
    scope->may_be_void |= may_void(scope, site, pair, verdict);

    if (site->is_guest && site_includes_any(site) && !site_includes_any(&reach.site))
        file_under(filing, pair->store);
    if (site->is_guest && !site_includes_any(site))
        unfile_from(filing, pair->store);
    if (!verdict) {
        remove_named(heap, &site->rules, pair->product);
        scope->rules--;
    }
    if (site->rules.count == 0)
        remove_named(heap, &scope->sites, pair->store);
}

/* Gives a coupon that has no scope an empty one. */
static bool open_scope(struct filing *filing, struct state *state, struct bytes name)
{
    struct heap *heap = &state->heap;
    shm_ref ref = coupon_find(&heap->latest, state->root, name);
    if (!ref)
        return false;
    struct coupon *coupon = heap_edit(heap, ref);
    if (!coupon->scope)
        coupon->scope = add_scope(heap, false);
    *filing = (struct filing){state, ref, coupon, heap_edit(heap, coupon->scope), coupon->spare};
    return true;
}

static bool apply_ruled(struct state *state, const void *data)
{
    const struct scope_ruled *fact = data;
    struct filing filing;
    if (!open_scope(&filing, state, fact->pair.coupon))
        return false;
    set_rule(&filing, &fact->pair, (enum verdict)fact->verdict);
    card_refresh(&state->heap, filing.ref);
    return true;
}

static const struct fact_field ruled_fields[] = {
    FACT_NAME(struct scope_ruled, pair.coupon),
    FACT_NAME(struct scope_ruled, pair.store),
    FACT_NAME(struct scope_ruled, pair.product),
    FACT_NUMBER(struct scope_ruled, verdict, VERDICT_INCLUDED, VERDICT_EXCLUDED),
};

const struct fact_type scope_ruled = {0x5e, FIELDS(ruled_fields), apply_ruled};

static bool apply_flipped(struct state *state, const void *data)
{
    const struct scope_change *fact = data;
    struct view *view = &state->heap.latest;
    struct filing filing;
    if (fact->store.size == 0 || fact->product.size == 0 ||
        !open_scope(&filing, state, fact->coupon))
        return false;
    struct reach reach = reach_in(view, filing.coupon->scope, fact->store);
    set_rule(&filing, fact,
             site_verdict(view, &reach.site, fact->product)       ? VERDICT_NONE
             : reach_covers_by_lists(view, &reach, fact->product) ? VERDICT_EXCLUDED
                                                                  : VERDICT_INCLUDED);
    card_refresh(&state->heap, filing.ref);
    return true;
}

const struct fact_type scope_flipped = {0x5d, FIELDS(change_fields), apply_flipped};
