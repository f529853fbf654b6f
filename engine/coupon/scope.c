#include "engine/coupon/scope.h"

#include "engine/coupon/card.h"
#include "shm/scrap.h"

struct reach reach_in(struct view *view, shm_ref scope_ref, struct bytes store)
{
    if (!scope_ref)
        return (struct reach){0};
    struct coupon_scope copy;
    const struct coupon_scope *scope = view_fetch(view, scope_ref, sizeof copy, &copy);
    struct reach reach = {.all_products = scope->all_products, .products = scope->products};
    shm_ref site = scope->sites.count > 0 ? index_find(view, &scope->sites, store) : 0;
    if (site)
        reach.site = *(const struct site *)view_fetch(view, site, sizeof reach.site, &reach.site);
    reach.listed =
        site ? !reach.site.is_guest : scope->all_stores || index_find(view, &scope->stores, store);
    return reach;
}

static bool covers_by_rule(struct view *view, const struct reach *reach, struct bytes product)
{
    return reach->listed && (reach->all_products || index_find(view, &reach->products, product));
}

bool reach_covers(struct view *view, const struct reach *reach, struct bytes product)
{
    const struct index *flipped = &reach->site.flipped;
    return covers_by_rule(view, reach, product) !=
           (flipped->count > 0 && index_find(view, flipped, product));
}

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
    alarms_move(&state->heap, &coupon_edit_lists(state)->unsettled, ref,
                coupon->spare ? 0 : ALARM_NEVER, spare ? 0 : ALARM_NEVER);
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
    scrap_index(heap, &((const struct site *)heap_peek(heap, site))->flipped, heap_free);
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
    scrap_index(&state->heap, &filing.scope->products, heap_free);
    scrap_index(&state->heap, &filing.scope->sites, dispose_site);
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

static void flip(const struct filing *filing, const struct scope_change *pair)
{
    struct heap *heap = &filing->state->heap;
    struct coupon_scope *scope = filing->scope;
    struct reach reach = reach_in(&heap->latest, filing->coupon->scope, pair->store);
    bool added;
    struct site *site = index_upsert(heap, &scope->sites, pair->store, &added);
    site->is_guest = !reach.listed;
    if (added && site->is_guest)
        file_under(filing, pair->store);

    index_upsert(heap, &site->flipped, pair->product, &added);
    if (!added)
        remove_named(heap, &site->flipped, pair->product);
    uint32_t change = added ? 1 : UINT32_MAX;
    scope->pairs += change;
    site->excluded += covers_by_rule(&heap->latest, &reach, pair->product) ? change : 0;
    scope->may_be_void |= !scope->all_products && site->excluded == scope->products.count;

    if (site->flipped.count > 0)
        return;
    if (site->is_guest)
        unfile_from(filing, pair->store);
    remove_named(heap, &scope->sites, pair->store);
}

static bool apply_flipped(struct state *state, const void *data)
{
    const struct scope_change *fact = data;
    struct heap *heap = &state->heap;
    shm_ref ref = coupon_find(&heap->latest, state->root, fact->coupon);
    if (!ref || fact->store.size == 0 || fact->product.size == 0)
        return false;
    struct coupon *coupon = heap_edit(heap, ref);
    if (!coupon->scope)
        coupon->scope = add_scope(heap, false);
    flip(&(struct filing){state, ref, coupon, heap_edit(heap, coupon->scope), coupon->spare}, fact);
    card_refresh(heap, ref);
    return true;
}

const struct fact_type scope_flipped = {0x5d, FIELDS(change_fields), apply_flipped};
