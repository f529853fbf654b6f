#include "engine/domains/coupon/storage/coupon_memory.h"

#include "engine/domains/coupon/model/coupon_summary.h"
#include "engine/domains/coupon/model/escrow.h"
#include "engine/domains/coupon/model/long_wallets.h"
#include "engine/domains/coupon/model/scope.h"
#include "engine/domains/coupon/storage/referrers.h"

/* Every wallet has a deadline already, but those that change leave their index looser. */
void coupon_promise(const struct state *state, struct margins *margins)
{
    margins->upkeep_bytes += (uint64_t)state->root->wallets.deadlines.tree.count *
                             (DEADLINE_LOOSE_BYTES - DEADLINE_TIGHT_BYTES);
}

static void defrag_entry(struct defrag_walk *walk, shm_ref wallet, const void *data)
{
    const struct grant *grant = data;
    referrers_note(walk, grant->entry.coupon, wallet);
    if (grant->entry.state == WALLET_CLAIM_COUNTS)
        return;
    for (const shm_ref *link = &grant->orders; *link;
         link = &((const struct order *)heap_peek(walk->heap, *link))->before) {
        defrag_move(walk, link);
        walk->work += DEFRAG_VISIT_WORK;
    }
}

/* The stores that a scope names. It may be zero. */
static const struct index *stores_of(const struct heap *heap, shm_ref scope)
{
    static const struct index none;
    return scope ? &((const struct coupon_scope *)heap_peek(heap, scope))->stores : &none;
}

static void replace_store(struct heap *heap, shm_ref scope, shm_ref old, shm_ref store)
{
    struct bytes name = text_at(heap_peek(heap, store), sizeof(struct store));
    if (index_find(&heap->latest, stores_of(heap, scope), name))
        index_replace(heap, stores_of(heap, scope), name, old, store);
}

static void defrag_store(struct defrag_walk *walk, const shm_ref *link, void *context)
{
    (void)context;
    struct heap *heap = walk->heap;
    const struct store *store = heap_peek(heap, *link);
    shm_ref old = defrag_move_shared(walk, link, store->summaries.count);
    store = heap_peek(heap, *link);
    struct tree_entry entry;
    for (uint32_t rank = 0; old && tree_range(&heap->latest, &store->summaries, rank, 1, &entry);
         rank++) {
        const struct coupon_summary *summary = heap_peek(heap, entry.item);
        const struct coupon *coupon = heap_peek(heap, summary->coupon);
        replace_store(heap, coupon->scope, old, *link);
        replace_store(heap, coupon->staged_scope, old, *link);
    }
    tree_defrag(walk, &store->summaries);
}

struct moved_summary {
    struct heap *heap;
    const struct coupon *coupon;
    shm_ref old;
    shm_ref done_scope; /* whose stores have been told already, or zero */
};

static void replace_summary(shm_ref ref, void *context)
{
    const struct moved_summary *moved = context;
    struct heap *heap = moved->heap;
    const struct store *store = heap_peek(heap, ref);
    struct tree_key key = coupon_key(coupon_name(moved->coupon));
    if (!index_find(&heap->latest, stores_of(heap, moved->done_scope),
                    text_at(store, sizeof *store)))
        tree_replace(heap, &store->summaries, &key, moved->old, moved->coupon->summary);
}

static void defrag_summary(struct defrag_walk *walk, const struct coupon *coupon)
{
    struct heap *heap = walk->heap;
    const shm_ref scopes[] = {coupon->scope, coupon->staged_scope};
    uint64_t stores =
        (uint64_t)stores_of(heap, scopes[0])->count + stores_of(heap, scopes[1])->count;
    struct moved_summary moved = {heap, coupon, defrag_move_shared(walk, &coupon->summary, stores)};
    for (size_t i = 0; moved.old && i < COUNT_OF(scopes); moved.done_scope = scopes[i++]) {
        uint32_t cursor = 0;
        do
            cursor = index_scan(&heap->latest, stores_of(heap, scopes[i]), cursor, replace_summary,
                                &moved);
        while (cursor != 0);
    }
}

static void defrag_record(struct defrag_walk *walk, struct state *state, const shm_ref *link)
{
    struct heap *heap = walk->heap;
    struct referrers referrers;
    if (!defrag_wants(walk, *link) || !referrers_find(walk, state->root, *link, &referrers) ||
        !defrag_reserve_step(walk))
        return;
    shm_ref old = defrag_move_shared(walk, link, referrers.count);
    if (!old)
        return;
    shm_ref ref = *link;
    for (size_t i = 0; i < referrers.count; i++)
        defrag_set(walk, referrers.links[i], ref);
    const struct coupon *coupon = heap_peek(heap, ref);
    const struct coupon_lists *lists = coupon_lists_of(state);
    struct tree_key key = coupon_key(coupon_name(coupon));
    if (!coupon->dropped)
        tree_replace(heap, &lists->by_name, &key, old, ref);
    if (!coupon->dropped || coupon->staged_scope)
        index_replace(heap, &state->root->coupons, key.name, old, ref);
    deadline_index_replace(heap, &lists->ends, coupon->options.end_ms, old, ref);
    deadline_index_replace(heap, &lists->staging, coupon->staged_scope ? 0 : DEADLINE_NEVER, old,
                           ref);
    if (coupon->expiry.changes) {
        const struct expiry_changes *changes = heap_peek(heap, coupon->expiry.changes);
        deadline_index_replace(heap, &lists->redating, changes->rescan, old, ref);
    }
    coupon_summary_refresh(heap, ref);
    if (coupon->issued > 0)
        long_wallets_forget(state, 0);
}

static void defrag_ruleset(struct defrag_walk *walk, const shm_ref *link, void *context)
{
    defrag_move(walk, link);
    const struct ruleset *ruleset = heap_peek(walk->heap, *link);
    index_defrag(walk, &ruleset->rules, defrag_plain_record, context);
}

static void defrag_scope(struct defrag_walk *walk, const shm_ref *link)
{
    if (!*link)
        return;
    defrag_move(walk, link);
    const struct coupon_scope *scope = heap_peek(walk->heap, *link);
    index_defrag(walk, &scope->stores, NULL, NULL);
    index_defrag(walk, &scope->products, defrag_plain_record, NULL);
    index_defrag(walk, &scope->rulesets, defrag_ruleset, NULL);
}

/* The costly moves are tried once, and not again in each slice that a large scope takes. */
static void defrag_coupon(struct defrag_walk *walk, const shm_ref *link, void *state)
{
    if (defrag_enter(walk)) {
        defrag_record(walk, state, link);
        defrag_summary(walk, heap_peek(walk->heap, *link));
        defrag_leave(walk);
    }
    const struct coupon *coupon = heap_peek(walk->heap, *link);
    defrag_move(walk, &coupon->counts);
    defrag_move(walk, &coupon->zone);
    defrag_move(walk, &coupon->owner);
    defrag_move(walk, &coupon->stack);
    defrag_move(walk, &coupon->expiry.changes);
    defrag_move(walk, &coupon->escrow);
    if (coupon->escrow)
        defrag_move(walk, &((const struct escrow *)heap_peek(walk->heap, coupon->escrow))->ledger);
    if (defrag_move(walk, &coupon->data))
        coupon_summary_refresh(walk->heap, *link);
    defrag_scope(walk, &coupon->scope);
    defrag_scope(walk, &coupon->staged_scope);
}

/* The wallets come before the coupons: see referrers.h. */
void coupon_defrag(struct defrag_walk *walk, struct state *state)
{
    const struct root *root = state->root;
    defrag_move(walk, &root->coupon_lists);
    if (packed_lists_defrag(walk, &root->wallets, defrag_entry) >= WALLET_LONG)
        long_wallets_forget(state, 0);
    const struct coupon_lists *lists = coupon_lists_of(state);
    tree_defrag_with_items(walk, &lists->by_serial, defrag_coupon, state);
    tree_defrag(walk, &lists->by_name);
    tree_defrag(walk, &lists->ends.tree);
    tree_defrag(walk, &lists->staging.tree);
    tree_defrag(walk, &lists->redating.tree);
    packed_lists_defrag(walk, &lists->blocks, NULL);
    index_defrag(walk, &root->coupons, NULL, NULL);
    index_defrag(walk, &lists->stores, defrag_store, NULL);
}
