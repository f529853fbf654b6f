#include "engine/domains/coupon/model/wallet_facts.h"

#include "engine/domains/coupon/model/long_wallets.h"

#define SHRUNK_SIZE_MAX (8 * KIB) /* so that one heap step has room for the parts */

static struct claim_counts *edit_claim_counts(struct state *state, const struct wallet_pruned *fact,
                                              shm_ref coupon)
{
    struct heap *heap = &state->heap;
    if (fact->claim_counts->part &&
        wallet_entry_is_counts_of(packed_list_peek(heap, *fact->claim_counts), coupon))
        return packed_list_edit(heap, *fact->claim_counts);
    const struct wallet_index *index = long_wallets_find(state, fact->wallet);
    if (index) {
        struct packed_list_place place = wallet_index_claim_counts(index, coupon);
        return place.part ? packed_list_edit(heap, place) : NULL;
    }
    const void *leaving = packed_list_peek(heap, fact->cursor->place);
    bool is_before = true;
    struct packed_list_cursor cursor;
    packed_list_open_at(&cursor, &heap->latest, fact->wallet);
    for (const struct wallet_entry *entry; (entry = packed_list_next(&cursor));) {
        is_before &= entry != leaving;
        if (!wallet_entry_is_counts_of(entry, coupon))
            continue;
        if (is_before)
            *fact->claim_counts = cursor.place;
        return packed_list_edit(heap, cursor.place);
    }
    return NULL;
}

/*
 * Adds a grant that is leaving to its coupon's claim counts. If none are `known`, they take the
 * grant's place; otherwise the caller has to remove the grant.
 */
static void add_to_claim_counts(struct state *state, const struct wallet_pruned *fact,
                                struct claim_counts *known, struct coupon_counts *counts)
{
    struct grant grant = *(const struct grant *)packed_list_peek(&state->heap, fact->cursor->place);
    const struct coupon *coupon = heap_peek(&state->heap, grant.entry.coupon);
    struct claim_counts *claim_counts =
        known ? known
              : packed_list_replace_passed(&state->heap, fact->cursor, sizeof *claim_counts);
    if (!known)
        *fact->claim_counts = fact->cursor->place;
    counts->counting_wallets += !known;
    claim_counts->entry.state = WALLET_CLAIM_COUNTS;
    claim_counts->entry.coupon = grant.entry.coupon;
    claim_counts->claims = uint48_of(uint48_value(claim_counts->claims) + 1);
    int64_t earlier =
        claim_counts->day == coupon->today.number ? uint48_value(claim_counts->claims_that_day) : 0;
    claim_counts->claims_that_day =
        uint48_of(earlier + (uint48_value(grant.id) >= coupon->today.first_grant));
    claim_counts->day = (int32_t)coupon->today.number;
}

static bool apply_pruned(struct state *state, const void *data)
{
    const struct wallet_pruned *fact = data;
    struct heap *heap = &state->heap;
    struct packed_list_cursor found;
    shm_ref wallet = fact->cursor ? fact->wallet : wallet_of(state, fact->user);
    if (!fact->cursor && !wallet_find(&found, state, wallet, fact->id))
        return false;
    struct packed_list_place nowhere = {0};
    struct wallet_pruned replayed = {fact->user, fact->id, wallet, &found, &nowhere};
    fact = fact->cursor ? fact : &replayed;
    struct packed_list_cursor *cursor = fact->cursor;
    const struct grant *grant = packed_list_peek(heap, cursor->place);
    shm_ref ref = grant->entry.coupon;
    const struct coupon *coupon = heap_peek(heap, ref);
    struct coupon_counts *counts = heap_edit(heap, coupon->counts);
    bool is_counts = grant->entry.state == WALLET_CLAIM_COUNTS;
    if (grant->entry.state <= HOTSHELF_GRANT_HELD)
        return false;
    counts->counting_wallets -= is_counts;
    counts->departed += !is_counts;
    for (shm_ref order = is_counts ? 0 : grant->orders; order;
         order = ((const struct order *)heap_peek(heap, order))->before)
        heap_free(heap, order);
    bool is_counted = coupon_needs_claim_counts(coupon);
    struct claim_counts *known = is_counted ? edit_claim_counts(state, fact, ref) : NULL;
    bool leaves_counts = is_counted && !known;
    long_wallets_remove(state, wallet, &grant->entry, leaves_counts);
    if (is_counted)
        add_to_claim_counts(state, fact, known, counts);
    if (!leaves_counts)
        packed_list_remove_passed(heap, &state_edit_root(state)->wallets, fact->user, cursor);
    coupon_free_if_unused(state, ref);
    return true;
}

static const struct fact_field pruned_fields[] = {
    FACT_NAME(struct wallet_pruned, user),
    FACT_OPTIONAL(struct wallet_pruned, id, 1, UINT48_MAX),
};

const struct fact_type wallet_pruned = {
    .code = 0x56,
    FIELDS(pruned_fields),
    .apply = apply_pruned,
};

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

const struct fact_type wallet_swept = {
    .code = 0x57,
    FIELDS(swept_fields),
    .apply = apply_swept,
};

/* The size of a wallet's entries, with what comes before them in `*header`. */
static size_t measure(struct heap *heap, shm_ref wallet, size_t *header)
{
    struct packed_list_cursor cursor;
    packed_list_open_at(&cursor, &heap->latest, wallet);
    *header = cursor.place.offset;
    size_t size = 0;
    while (packed_list_next(&cursor))
        size += cursor.place.size;
    return size;
}

bool wallet_is_loose(struct heap *heap, shm_ref wallet)
{
    if (packed_list_entries(heap, wallet) >= WALLET_LONG) /* an index may lead to its parts */
        return false;
    size_t header;
    size_t size = measure(heap, wallet, &header);
    size_t later_parts = packed_list_count_parts(heap, wallet) - 1;
    size_t room = heap_capacity(heap, wallet) + later_parts * PACKED_LIST_ENTRY_MAX;
    return size <= SHRUNK_SIZE_MAX && header + size <= room / 2;
}

/* Recovery may have packed the wallet tightly already, and then this changes nothing. */
static bool apply_shrunk(struct state *state, const void *data)
{
    struct bytes user = ((const struct wallet_shrunk *)data)->user;
    struct heap *heap = &state->heap;
    shm_ref old = wallet_of(state, user);
    if (!old || !wallet_is_loose(heap, old))
        return old != 0;
    shm_ref wallet = packed_list_begin(heap, user, measure(heap, old, &(size_t){0}));
    struct packed_list_cursor cursor;
    packed_list_open_at(&cursor, &heap->latest, old);
    for (const struct wallet_entry *entry; (entry = packed_list_next(&cursor));)
        memcpy(packed_list_extend(heap, &wallet, entry->size), entry, entry->size);
    struct packed_lists *wallets = &state_edit_root(state)->wallets;
    int64_t deadline = packed_list_deadline(heap, old);
    packed_list_drop(heap, wallets, user);
    packed_list_file(heap, wallets, wallet, deadline);
    return true;
}

static const struct fact_field shrunk_fields[] = {FACT_NAME(struct wallet_shrunk, user)};

const struct fact_type wallet_shrunk = {
    .code = 0x76,
    FIELDS(shrunk_fields),
    .apply = apply_shrunk,
};

static bool apply_rescanned(struct state *state, const void *data)
{
    const struct wallets_rescanned *fact = data;
    struct coupon_lists *lists = coupon_edit_lists(state);
    lists->rescans_done = (uint32_t)fact->number;
    return true;
}

static const struct fact_field rescanned_fields[] = {
    FACT_NUMBER(struct wallets_rescanned, number, 0, UINT32_MAX),
};

const struct fact_type wallets_rescanned = {
    .code = 0x58,
    FIELDS(rescanned_fields),
    .apply = apply_rescanned,
};
