#include "engine/domains/coupon/model/wallet_facts.h"

static bool is_tally_of(const struct wallet_entry *entry, shm_ref coupon)
{
    return entry->state == WALLET_TALLY && entry->coupon == coupon;
}

static struct tally *edit_tally(struct state *state, const struct wallet_pruned *fact,
                                shm_ref coupon)
{
    struct heap *heap = &state->heap;
    if (fact->tally->part && is_tally_of(packed_list_peek(heap, *fact->tally), coupon))
        return packed_list_edit(heap, *fact->tally);
    const void *leaving = packed_list_peek(heap, fact->cursor->place);
    bool is_before = true;
    struct packed_list_cursor cursor;
    packed_list_open(&cursor, &heap->latest, &state->root->wallets, fact->user);
    for (const struct wallet_entry *entry; (entry = packed_list_next(&cursor));) {
        is_before &= entry != leaving;
        if (!is_tally_of(entry, coupon))
            continue;
        if (is_before)
            *fact->tally = cursor.place;
        return packed_list_edit(heap, cursor.place);
    }
    return NULL;
}

/* Counts a grant that leaves. False if its place has become the tally. */
static bool pass_to_tally(struct state *state, const struct wallet_pruned *fact,
                          struct coupon_counts *counts)
{
    struct grant grant = *(const struct grant *)packed_list_peek(&state->heap, fact->cursor->place);
    const struct coupon *coupon = heap_peek(&state->heap, grant.entry.coupon);
    struct tally *known = edit_tally(state, fact, grant.entry.coupon);
    struct tally *tally =
        known ? known : packed_list_replace_passed(&state->heap, fact->cursor, sizeof *tally);
    if (!known)
        *fact->tally = fact->cursor->place;
    counts->tallies += !known;
    tally->entry.state = WALLET_TALLY;
    tally->entry.coupon = grant.entry.coupon;
    tally->claims = uint48_of(uint48_value(tally->claims) + 1);
    int64_t earlier = tally->day == coupon->today.number ? uint48_value(tally->claims_that_day) : 0;
    tally->claims_that_day =
        uint48_of(earlier + (uint48_value(grant.id) >= coupon->today.first_grant));
    tally->day = (int32_t)coupon->today.number;
    return known != NULL;
}

static bool apply_pruned(struct state *state, const void *data)
{
    const struct wallet_pruned *fact = data;
    struct heap *heap = &state->heap;
    struct packed_list_cursor found;
    if (!fact->cursor && !wallet_find(&found, state, fact->user, fact->id))
        return false;
    struct packed_list_place no_tally = {0};
    struct wallet_pruned replayed = {fact->user, fact->id, &found, &no_tally};
    fact = fact->cursor ? fact : &replayed;
    struct packed_list_cursor *cursor = fact->cursor;
    const struct grant *grant = packed_list_peek(heap, cursor->place);
    shm_ref ref = grant->entry.coupon;
    const struct coupon *coupon = heap_peek(heap, ref);
    struct coupon_counts *counts = heap_edit(heap, coupon->counts);
    bool is_tally = grant->entry.state == WALLET_TALLY;
    if (grant->entry.state <= HOTSHELF_GRANT_HELD)
        return false;
    counts->tallies -= is_tally;
    counts->departed += !is_tally;
    for (shm_ref order = is_tally ? 0 : grant->orders; order;
         order = ((const struct order *)heap_peek(heap, order))->before)
        heap_free(heap, order);
    if (coupon->dropped || pass_to_tally(state, fact, counts))
        packed_list_remove_passed(heap, &state_edit_root(state)->wallets, fact->user, cursor);
    coupon_free_if_unused(state, ref);
    return true;
}

static const struct fact_field pruned_fields[] = {
    FACT_NAME(struct wallet_pruned, user),
    FACT_OPTIONAL(struct wallet_pruned, id, 1, UINT48_MAX),
};

const struct fact_type wallet_pruned = {0x56, FIELDS(pruned_fields), apply_pruned};

static bool apply_swept(struct state *state, const void *data)
{
    const struct wallet_swept *fact = data;
    return packed_list_set_deadline(&state->heap, &state_edit_root(state)->wallets, fact->user,
                                    fact->next_ms);
}

static const struct fact_field swept_fields[] = {
    FACT_NAME(struct wallet_swept, user),
    FACT_OPTIONAL(struct wallet_swept, next_ms, 0, UINT48_MAX),
};

const struct fact_type wallet_swept = {0x57, FIELDS(swept_fields), apply_swept};

static bool apply_reviewed(struct state *state, const void *data)
{
    const struct wallets_reviewed *fact = data;
    struct coupon_lists *lists = coupon_edit_lists(state);
    lists->reviews_done = (uint32_t)fact->number;
    return true;
}

static const struct fact_field reviewed_fields[] = {
    FACT_NUMBER(struct wallets_reviewed, number, 0, UINT32_MAX),
};

const struct fact_type wallets_reviewed = {0x58, FIELDS(reviewed_fields), apply_reviewed};
