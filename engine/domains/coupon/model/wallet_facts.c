#include "engine/domains/coupon/model/wallet_facts.h"

#include "engine/domains/coupon/model/coupon_rows.h"
#include "engine/domains/coupon/model/coupon_summary.h"
#include "engine/domains/coupon/model/escrow.h"
#include "engine/domains/coupon/model/long_wallets.h"

#define SHRUNK_SIZE_MAX (8 * KIB) /* so that one heap step has room for the parts */
#define ERASED_ENTRIES_MAX 16
#define ERASED_ORDERS_MAX 256 /* a fact ends with the grant that takes it past these */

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
    counts->counting_entries += !known;
    claim_counts_add(claim_counts, grant.entry.coupon, coupon, 1,
                     grant_is_of_latest_day(&grant, coupon));
    if (changes_are_wanted(state))
        wallet_note_change(state, fact->user, &claim_counts->entry);
}

static void free_orders(struct heap *heap, const struct grant *grant)
{
    for (shm_ref order = grant->entry.state == WALLET_CLAIM_COUNTS ? 0 : grant->orders; order;
         order = ((const struct order *)heap_peek(heap, order))->before)
        heap_free(heap, order);
}

/* The fact has all its hints. */
static bool prune(struct state *state, const struct wallet_pruned *fact)
{
    struct heap *heap = &state->heap;
    const struct grant *grant = packed_list_peek(heap, fact->cursor->place);
    shm_ref ref = grant->entry.coupon;
    const struct coupon *coupon = heap_peek(heap, ref);
    struct coupon_counts *counts = heap_edit(heap, coupon->counts);
    bool had_left = grant->entry.state >= WALLET_FORGOTTEN;
    if (grant->entry.state <= HOTSHELF_GRANT_HELD)
        return false;
    if (changes_are_wanted(state))
        wallet_note_removal(state, fact->user, &grant->entry);
    counts->counting_entries -= had_left;
    counts->departed += !had_left;
    escrow_note_counts(state, coupon);
    free_orders(heap, grant);
    if (!had_left && grant->entry.is_imported && !coupon->dropped) {
        struct grant *forgotten = packed_list_edit(heap, fact->cursor->place);
        forgotten->entry.state = WALLET_FORGOTTEN;
        forgotten->orders = 0;
        counts->counting_entries++;
        if (changes_are_wanted(state))
            wallet_note_change(state, fact->user, &forgotten->entry);
        return true;
    }
    bool is_counted = !had_left && coupon_needs_claim_counts(coupon);
    struct claim_counts *known = is_counted ? edit_claim_counts(state, fact, ref) : NULL;
    bool leaves_counts = is_counted && !known;
    long_wallets_remove(state, fact->wallet, &grant->entry, leaves_counts);
    if (is_counted)
        add_to_claim_counts(state, fact, known, counts);
    if (!leaves_counts)
        packed_list_remove_passed(heap, &state_edit_root(state)->wallets, fact->user, fact->cursor);
    coupon_free_if_unused(state, ref);
    return true;
}

static bool apply_pruned(struct state *state, const void *data)
{
    const struct wallet_pruned *fact = data;
    if (fact->cursor)
        return prune(state, fact);
    struct packed_list_cursor cursor;
    struct packed_list_place nowhere = {0};
    struct wallet_pruned replayed = {
        fact->user, fact->id, fact->is_grant, wallet_of(state, fact->user), &cursor, &nowhere};
    bool is_found = fact->id != UNSET || fact->is_grant == 1
                        ? wallet_find(&cursor, state, replayed.wallet, fact->id) != NULL
                        : wallet_find_unneeded_counts(&cursor, state, replayed.wallet);
    return is_found && prune(state, &replayed);
}

static const struct fact_field pruned_fields[] = {
    FACT_NAME(struct wallet_pruned, user),
    FACT_NUMBER(struct wallet_pruned, id, 1, INT64_MAX),
    FACT_OPTIONAL(struct wallet_pruned, is_grant, 0, 1),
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
    FACT_OPTIONAL(struct wallet_swept, next_ms, DEADLINE_PARKED, UINT48_MAX),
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

int64_t wallet_count_erasable(struct heap *heap, shm_ref wallet)
{
    struct packed_list_cursor cursor;
    packed_list_open_at(&cursor, &heap->latest, wallet);
    int64_t entries = 0;
    size_t orders = 0;
    for (const struct grant *grant; entries < ERASED_ENTRIES_MAX && orders < ERASED_ORDERS_MAX &&
                                    (grant = packed_list_next(&cursor));
         entries++)
        if (grant->entry.state != WALLET_CLAIM_COUNTS && grant->orders)
            orders += 1U + ((const struct order *)heap_peek(heap, grant->orders))->refunds;
    return entries;
}

static int64_t claims_of(const struct wallet_entry *entry)
{
    return entry->state == WALLET_CLAIM_COUNTS
               ? uint48_value(((const struct claim_counts *)entry)->claims)
               : 1;
}

static void count_erased(struct state *state, const struct wallet_entry *entry)
{
    const struct coupon *coupon = heap_peek(&state->heap, entry->coupon);
    struct coupon_counts *counts = heap_edit(&state->heap, coupon->counts);
    counts->uncounted += claims_of(entry);
    if (entry->state >= WALLET_FORGOTTEN) {
        counts->counting_entries--;
    } else {
        counts->departed++;
        counts->held -= entry->state == HOTSHELF_GRANT_HELD;
        counts->expired += entry->state <= HOTSHELF_GRANT_HELD;
    }
    escrow_note_counts(state, coupon);
    if (changes_are_wanted(state))
        coupon_note_stock(state, entry->coupon);
}

/* A claim that has departed stays in the totals of the shard where it did. */
void wallet_count_moved(struct state *state, const struct wallet_entry *entry, int change)
{
    struct heap *heap = &state->heap;
    struct escrow_state *escrow = escrow_edit(state, entry->coupon);
    struct coupon *coupon = heap_edit(heap, entry->coupon);
    struct coupon_counts *counts = heap_edit(heap, coupon->counts);
    if (entry->state >= WALLET_FORGOTTEN) {
        counts->counting_entries += change;
        counts->uncounted -= change * claims_of(entry);
    } else {
        coupon->issued += change;
        grant_count_state(counts, entry->state, change);
    }
    if (escrow && entry->state < WALLET_FORGOTTEN) {
        escrow->carried.issued += change;
        escrow->carried.held += entry->state == HOTSHELF_GRANT_HELD ? change : 0;
        escrow->carried.used += entry->state == HOTSHELF_GRANT_USED ? change : 0;
    }
    coupon_summary_refresh_stock(heap, coupon);
}

static void count_left(struct state *state, const struct wallet_entry *entry)
{
    wallet_count_moved(state, entry, -1);
}

static bool remove_first(struct state *state, const struct wallet_erased *fact,
                         void (*count)(struct state *state, const struct wallet_entry *entry))
{
    struct heap *heap = &state->heap;
    shm_ref wallet = wallet_of(state, fact->user);
    if (!wallet || fact->entries > wallet_count_erasable(heap, wallet))
        return false;
    long_wallets_drop(state, wallet);
    for (int64_t i = 0; i < fact->entries; i++) {
        struct packed_list_cursor cursor;
        packed_list_open_at(&cursor, &heap->latest, wallet);
        const struct grant *grant = packed_list_next(&cursor);
        shm_ref ref = grant->entry.coupon;
        count(state, &grant->entry);
        free_orders(heap, grant);
        packed_list_remove(heap, &state_edit_root(state)->wallets, fact->user, cursor.place);
        coupon_free_if_unused(state, ref);
    }
    return true;
}

static bool apply_erased(struct state *state, const void *fact)
{
    return remove_first(state, fact, count_erased);
}

static bool apply_left(struct state *state, const void *fact)
{
    return remove_first(state, fact, count_left);
}

static const struct fact_field erased_fields[] = {
    FACT_NAME(struct wallet_erased, user),
    FACT_NUMBER(struct wallet_erased, entries, 1, ERASED_ENTRIES_MAX),
};

const struct fact_type wallet_erased = {
    .code = 0x69,
    FIELDS(erased_fields),
    .apply = apply_erased,
};

const struct fact_type wallet_left = {
    .code = 0x7e,
    FIELDS(erased_fields),
    .apply = apply_left,
};
