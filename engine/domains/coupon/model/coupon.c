#include "engine/domains/coupon/model/coupon.h"

shm_ref coupon_find(struct view *view, const struct root *root, struct bytes name)
{
    shm_ref ref = index_find(view, &root->coupons, name);
    bool copy;
    const bool *dropped =
        ref ? view_fetch_at(view, ref, offsetof(struct coupon, dropped), sizeof copy, &copy) : NULL;
    return dropped && !*dropped ? ref : 0;
}

struct bytes coupon_fetch_owner(struct view *view, shm_ref ref, struct name_copy *copy)
{
    shm_ref room;
    const shm_ref *owner =
        view_fetch_at(view, ref, offsetof(struct coupon, owner), sizeof room, &room);
    return *owner ? text_fetch_name(view, *owner, 0, copy) : (struct bytes){0};
}

bool coupon_is_of(struct view *view, shm_ref ref, struct bytes tenant)
{
    struct name_copy copy;
    return text_same(coupon_fetch_owner(view, ref, &copy), tenant);
}

shm_ref coupon_find_serial(struct state *state, uint32_t serial)
{
    const struct tree *all = &coupon_lists_of(state)->by_serial;
    struct view *view = &state->heap.latest;
    struct tree_entry entry = {0};
    tree_range(view, all, tree_rank(view, all, &(struct tree_key){serial}, 0), 1, &entry);
    return entry.score == serial ? entry.item : 0;
}

void coupon_free_if_unused(struct state *state, shm_ref ref)
{
    struct heap *heap = &state->heap;
    const struct coupon *coupon = heap_peek(heap, ref);
    const struct coupon_counts *counts = heap_peek(heap, coupon->counts);
    if (!coupon->dropped || coupon->staged_scope || counts->departed < coupon->issued ||
        counts->counting_entries > 0 || coupon->expiry.changes)
        return;
    struct coupon_lists *lists = coupon_edit_lists(state);
    tree_remove(heap, &lists->by_serial, &(struct tree_key){coupon->serial, ref}, ref);
    deadline_index_move(heap, &lists->ends, ref, coupon->options.end_ms, DEADLINE_NEVER);
    const shm_ref parts[] = {coupon->summary, coupon->counts, coupon->zone, coupon->data,
                             coupon->owner,   coupon->stack,  ref};
    for (size_t i = 0; i < COUNT_OF(parts); i++)
        if (parts[i])
            heap_free(heap, parts[i]);
}

void coupon_free_name(struct state *state, shm_ref ref)
{
    const struct coupon *coupon = heap_peek(&state->heap, ref);
    if (!coupon->dropped || coupon->staged_scope)
        return;
    index_remove(&state->heap, &state_edit_root(state)->coupons, coupon_name(coupon), ref);
    coupon_free_if_unused(state, ref);
}
