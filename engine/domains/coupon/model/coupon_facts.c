#include "engine/domains/coupon/model/coupon_facts.h"
#include "engine/checkpoint/loader.h"

#include "engine/domains/coupon/model/coupon_rows.h"
#include "engine/domains/coupon/model/coupon_summary.h"
#include "engine/domains/coupon/model/escrow.h"
#include "engine/domains/coupon/model/long_wallets.h"
#include "engine/domains/coupon/model/scope_facts.h"

void coupon_init(struct state *state)
{
    struct root *root = state_edit_root(state);
    root->coupons.name_offset = sizeof(struct coupon);
    packed_lists_init(&root->wallets);
    /* A million wallets may all be due at one coupon's END. */
    deadline_index_init_unordered(&root->wallets.deadlines);
    struct coupon_lists *lists = heap_alloc(&state->heap, sizeof *lists, &root->coupon_lists);
    lists->by_name = (struct tree){.ties = TREE_TIES_BY_NAME, .tie_offset = sizeof(struct coupon)};
    lists->by_serial.ties = TREE_TIES_BY_ITEM;
    deadline_index_init_unordered(&lists->ends);
    lists->stores.name_offset = sizeof(struct store);
    deadline_index_init_unordered(&lists->staging);
    deadline_index_init_unordered(&lists->redating);
    packed_lists_init(&lists->blocks);
}

shm_ref coupon_add(struct state *state, struct bytes name, uint32_t serial)
{
    struct heap *heap = &state->heap;
    shm_ref ref;
    struct coupon *coupon = text_alloc(heap, sizeof *coupon, name, &ref);
    text_alloc(heap, SUMMARY_NAME_OFFSET, name, &coupon->summary);
    heap_alloc(heap, sizeof(struct coupon_counts), &coupon->counts);
    coupon->serial = serial;
    coupon->departed_ms = -1;
    coupon->options.end_ms = UNSET;
    tree_insert(heap, &coupon_edit_lists(state)->by_serial, &(struct tree_key){serial, ref}, ref);
    return ref;
}

void coupon_add_to_list(struct state *state, shm_ref ref)
{
    struct tree_key key = coupon_key(coupon_name(heap_peek(&state->heap, ref)));
    tree_insert(&state->heap, &coupon_edit_lists(state)->by_name, &key, ref);
}

/* A wallet's index counts its entries by owner. */
static void set_owner(struct state *state, struct coupon *coupon, struct bytes owner)
{
    if (coupon_may_be_in_wallets(coupon) &&
        !text_same(text_peek(&state->heap, coupon->owner), owner))
        long_wallets_forget(state, 0);
    text_replace(&state->heap, &coupon->owner, owner);
}

void coupon_ask_for_rescan(struct state *state)
{
    coupon_edit_lists(state)->rescans_wanted++;
    long_wallets_forget(state, 0);
}

void coupon_note_rewind(struct state *state)
{
    if (state->root->wallets.index.count > 0)
        coupon_ask_for_rescan(state);
}

struct coupon_defined coupon_describe(const struct view *view, const struct coupon *coupon)
{
    return (struct coupon_defined){.coupon = coupon_name(coupon),
                                   .zone = text_peek_in(view, coupon->zone),
                                   .data = text_peek_in(view, coupon->data),
                                   .options = coupon->options,
                                   .owner = text_peek_in(view, coupon->owner),
                                   .stack = text_peek_in(view, coupon->stack),
                                   .departed_ms = coupon->departed_ms};
}

void coupon_set_definition(struct state *state, shm_ref ref, const struct coupon_defined *fact)
{
    struct heap *heap = &state->heap;
    struct coupon *coupon = heap_edit(heap, ref);
    if (fact->departed_ms != UNSET)
        coupon->departed_ms = fact->departed_ms;
    deadline_index_move(heap, &coupon_edit_lists(state)->ends, ref, coupon->options.end_ms,
                        fact->options.end_ms);
    coupon->options = fact->options;
    coupon->options.audience = fact->options.audience == COUPON_PUSH;
    text_replace(heap, &coupon->stack, fact->stack);
    text_replace(heap, &coupon->zone, fact->zone);
    text_replace(heap, &coupon->data, fact->data);
    set_owner(state, coupon, fact->owner);
    coupon_summary_refresh(heap, ref);
}

/* A copy of the catalog may hear of a lower KEEP only by its effect, after it was raised again. */
static bool makes_grants_leave_sooner(const struct state *state, const struct coupon *coupon,
                                      const struct coupon_defined *fact)
{
    return fact->options.keep_ms < coupon->options.keep_ms ||
           (shard_copies_catalog(state) && fact->departed_ms != UNSET &&
            fact->departed_ms > coupon_departed_ms(coupon, state->root->time_ms));
}

static bool apply_defined(struct state *state, const void *data)
{
    const struct coupon_defined *fact = data;
    struct heap *heap = &state->heap;
    shm_ref ref = index_find(&heap->latest, &state->root->coupons, fact->coupon);
    bool is_new = !ref;
    if (is_new) {
        ref = coupon_add(state, fact->coupon, ++coupon_edit_lists(state)->last_serial);
        index_insert(heap, &state_edit_root(state)->coupons, fact->coupon, ref);
        coupon_add_to_list(state, ref);
    }
    const struct coupon *coupon = heap_peek(heap, ref);
    if (coupon_may_be_in_wallets(coupon) && makes_grants_leave_sooner(state, coupon, fact))
        coupon_ask_for_rescan(state);
    if (fact->options.end_ms != coupon->options.end_ms)
        ((struct coupon_counts *)heap_edit(heap, coupon->counts))->end_given_ms =
            state->root->time_ms;
    coupon_set_definition(state, ref, fact);
    coupon_note_change(state, ref);
    escrow_note_defined(state, ref, is_new);
    return !coupon->dropped && coupon->issued <= coupon->options.stock;
}

static const struct fact_field defined_fields[] = {
    COUPON_DEFINED_FIELDS,
    FACT_OPTIONAL(struct coupon_defined, departed_ms, -1, TIME_MAX_MS),
    COUPON_DEFINED_LATER_FIELDS,
};

const struct fact_type coupon_defined = {
    .code = 0x50,
    FIELDS(defined_fields),
    .apply = apply_defined,
};

static bool apply_adjusted(struct state *state, const void *data)
{
    const struct coupon_adjusted *fact = data;
    shm_ref ref = coupon_find(&state->heap.latest, state->root, fact->coupon);
    if (!ref)
        return false;
    struct coupon *coupon = heap_edit(&state->heap, ref);
    if (fact->owner.data)
        set_owner(state, coupon, fact->owner);
    if (fact->pause != UNSET)
        coupon->pause = (uint8_t)fact->pause;
    if (fact->stock != UNSET) {
        coupon->options.stock = fact->stock;
        coupon->stock_is_set = true;
    }
    coupon_summary_refresh(&state->heap, ref);
    coupon_note_change(state, ref);
    escrow_note_defined(state, ref, false);
    return coupon->issued <= coupon->options.stock;
}

static const struct fact_field adjusted_fields[] = {
    FACT_NAME(struct coupon_adjusted, coupon),
    FACT_OPTIONAL_NAME(struct coupon_adjusted, owner),
    FACT_OPTIONAL(struct coupon_adjusted, stock, 0, COUPON_NUMBER_MAX),
    FACT_OPTIONAL(struct coupon_adjusted, pause, 0, COUPON_ALL_PAUSED),
};

const struct fact_type coupon_adjusted = {
    .code = 0x53,
    FIELDS(adjusted_fields),
    .apply = apply_adjusted,
};

static const struct fact_field named_fields[] = {FACT_NAME(struct coupon_named, coupon)};

static bool apply_retired(struct state *state, const void *data)
{
    const struct coupon_named *fact = data;
    struct heap *heap = &state->heap;
    shm_ref ref = coupon_find(&heap->latest, state->root, fact->coupon);
    if (!ref)
        return false;
    struct coupon *coupon = heap_edit(heap, ref);
    coupon->retired = true;
    coupon_note_change(state, ref);
    escrow_note_defined(state, ref, false);
    coupon_summary_refresh(heap, ref);
    if (((const struct coupon_counts *)heap_peek(heap, coupon->counts))->counting_entries > 0)
        coupon_ask_for_rescan(state);
    return true;
}

const struct fact_type coupon_retired = {
    .code = 0x5f,
    FIELDS(named_fields),
    .apply = apply_retired,
};

/* The scope becomes the staged one, which the scope builder removes. */
static bool apply_unscoped(struct state *state, const void *data)
{
    const struct coupon_named *fact = data;
    shm_ref ref = coupon_find(&state->heap.latest, state->root, fact->coupon);
    if (!ref || ((const struct coupon *)heap_peek(&state->heap, ref))->staged_scope)
        return false;
    scope_swap(state, ref);
    escrow_note_scoped(state, ref);
    return true;
}

const struct fact_type coupon_unscoped = {
    .code = 0x75,
    FIELDS(named_fields),
    .apply = apply_unscoped,
};

static bool apply_dropped(struct state *state, const void *data)
{
    const struct coupon_named *fact = data;
    struct heap *heap = &state->heap;
    shm_ref ref = coupon_find(&heap->latest, state->root, fact->coupon);
    if (!ref)
        return false;
    struct coupon *coupon = heap_edit(heap, ref);
    const struct coupon_counts *counts = heap_peek(heap, coupon->counts);
    if (coupon->staged_scope || counts->used + counts->expired != coupon->issued)
        return false;
    struct coupon_lists *lists = coupon_edit_lists(state);
    struct tree_key key = coupon_key(fact->coupon);
    tree_remove(heap, &lists->by_name, &key, ref);
    if (coupon->issued > 0 || counts->counting_entries > 0)
        coupon_ask_for_rescan(state);
    coupon->dropped = true;
    coupon_note_change(state, ref);
    escrow_note_defined(state, ref, false);
    escrow_free(heap, coupon);
    scope_swap(state, ref);
    coupon_free_name(state, ref);
    return true;
}

const struct fact_type coupon_dropped = {
    .code = 0x54,
    FIELDS(named_fields),
    .apply = apply_dropped,
};

/* A row of the ledger, whose sums are the totals that mirrors get. */
static bool store_row(struct state *state, const struct ledger_changed *fact, bool tells_mirrors)
{
    shm_ref ref = coupon_find(&state->heap.latest, state->root, fact->coupon);
    const struct coupon *coupon = heap_peek(&state->heap, ref);
    if (!ref || !coupon->escrow)
        return false;
    struct view *view = &state->heap.latest;
    struct ledger_row before =
        tells_mirrors ? escrow_sum_reports(view, coupon, UNSET) : (struct ledger_row){0};
    *escrow_edit_row(&state->heap, ref, fact->shard) = fact->row;
    struct ledger_row after = tells_mirrors ? escrow_sum_reports(view, coupon, UNSET) : before;
    if (memcmp(&before, &after, sizeof before) != 0)
        coupon_note_report(state, ref);
    sharding_note_news(state, (struct change){DOMAIN_COUPON, CHANGE_COUPON, coupon->serial});
    return true;
}

static bool apply_ledger(struct state *state, const void *fact)
{
    return store_row(state, fact, changes_are_wanted(state));
}

static bool load_ledger(struct loader *loader, const void *fact)
{
    return loader->owed == 0 && store_row(loader->state, fact, false);
}

static const struct fact_field ledger_fields[] = {
    FACT_NAME(struct ledger_changed, coupon),
    FACT_NUMBER(struct ledger_changed, shard, 0, SHARDS_MAX - 1),
    ESCROW_TOTAL(struct ledger_changed, row.order),
    FACT_OPTIONAL(struct ledger_changed, row.keep, 0, LENT_MAX),
    REPORTED_FIELDS(struct ledger_changed, row),
    FACT_OPTIONAL(struct ledger_changed, row.day, -1, INT32_MAX),
};

const struct fact_type ledger_changed = {0x6f, FIELDS(ledger_fields), apply_ledger,
                                         .load = load_ledger};
