#include "engine/domains/coupon/model/long_wallets.h"

#include <stdlib.h>

#define SET_BITS 5
#define WAYS 8
#define WALKS_BEFORE_INDEX 4
#define MEMORY_SHARE 32 /* all indexes may take this fraction of the segment's size */
#define MEMORY_MIN (16 * MIB)

struct long_wallet {
    shm_ref wallet;
    uint32_t walks;
    uint64_t last_use;
    struct wallet_index *index;
};

/* Set-associative: a wallet takes the place of the least recently used in its set. */
struct long_wallets {
    struct long_wallet slots[WAYS << SET_BITS];
    uint64_t uses;
    size_t index_bytes;
};

/* The wallet's slot, or the one that it would take. */
static struct long_wallet *slot_for(struct long_wallets *cache, shm_ref wallet)
{
    size_t set = wallet * UINT32_C(0x9e3779b1) >> (32 - SET_BITS);
    struct long_wallet *first = &cache->slots[set * WAYS];
    struct long_wallet *oldest = first;
    for (struct long_wallet *slot = first; slot < first + WAYS; slot++) {
        if (slot->wallet == wallet)
            return slot;
        if (slot->last_use < oldest->last_use)
            oldest = slot;
    }
    return oldest;
}

static void clear(struct long_wallets *cache, struct long_wallet *slot)
{
    if (slot->index) {
        cache->index_bytes -= wallet_index_bytes(slot->index);
        wallet_index_free(slot->index);
    }
    *slot = (struct long_wallet){0};
}

static void clear_changed(struct long_wallets *cache, uint64_t since)
{
    for (size_t i = 0; i < COUNT_OF(cache->slots) && cache->index_bytes > 0; i++)
        if (cache->slots[i].index && wallet_index_changed_at(cache->slots[i].index) >= since)
            clear(cache, &cache->slots[i]);
}

static void build(struct state *state, struct long_wallet *slot)
{
    struct long_wallets *cache = state->long_wallets;
    slot->walks = 0;
    struct wallet_index *index = wallet_index_build(state, slot->wallet);
    if (!index)
        return;
    size_t bytes = wallet_index_bytes(index);
    if (cache->index_bytes + bytes > MAX(state->heap.segment.size / MEMORY_SHARE, MEMORY_MIN))
        clear_changed(cache, 0);
    cache->index_bytes += bytes;
    slot->index = index;
}

struct wallet_index *long_wallets_use(struct state *state, shm_ref wallet)
{
    if (!state->long_wallets && !(state->long_wallets = calloc(1, sizeof(struct long_wallets))))
        return NULL;
    struct long_wallets *cache = state->long_wallets;
    struct long_wallet *slot = slot_for(cache, wallet);
    if (slot->wallet != wallet)
        clear(cache, slot);
    slot->wallet = wallet;
    slot->last_use = ++cache->uses;
    if (!slot->index && slot->walks++ == WALKS_BEFORE_INDEX)
        build(state, slot);
    return slot->index;
}

static struct long_wallet *find_indexed(struct state *state, shm_ref wallet)
{
    if (!state->long_wallets || packed_list_entries(&state->heap, wallet) < WALLET_LONG)
        return NULL;
    struct long_wallet *slot = slot_for(state->long_wallets, wallet);
    return slot->wallet == wallet && slot->index ? slot : NULL;
}

struct wallet_index *long_wallets_find(struct state *state, shm_ref wallet)
{
    const struct long_wallet *slot = find_indexed(state, wallet);
    return slot ? slot->index : NULL;
}

void long_wallets_add(struct state *state, shm_ref wallet, struct packed_list_place place)
{
    struct long_wallet *slot = find_indexed(state, wallet);
    if (slot && !wallet_index_add(slot->index, place))
        clear(state->long_wallets, slot);
}

void long_wallets_remove(struct state *state, shm_ref wallet, const struct wallet_entry *entry,
                         bool leaves_counts)
{
    struct long_wallet *slot = find_indexed(state, wallet);
    if (!slot)
        return;
    if (!leaves_counts && packed_list_entries(&state->heap, wallet) == WALLET_LONG)
        clear(state->long_wallets, slot);
    else
        wallet_index_remove(slot->index, entry, leaves_counts);
}

void long_wallets_forget(struct state *state, uint64_t since)
{
    if (!state->long_wallets)
        return;
    clear_changed(state->long_wallets, since);
    if (since == 0) {
        free(state->long_wallets);
        state->long_wallets = NULL;
    }
}

void long_wallets_drop(struct state *state, shm_ref wallet)
{
    struct long_wallet *slot = find_indexed(state, wallet);
    if (slot)
        clear(state->long_wallets, slot);
}

/* Gives the index to use instead of the cursor, or null. */
static struct wallet_index *open_wallet(struct packed_list_cursor *cursor, struct state *state,
                                        shm_ref wallet)
{
    packed_list_open_at(cursor, &state->heap.latest, wallet);
    return cursor->entries >= WALLET_LONG ? long_wallets_use(state, wallet) : NULL;
}

const struct grant *wallet_find(struct packed_list_cursor *cursor, struct state *state,
                                shm_ref wallet, int64_t id)
{
    const struct wallet_index *index = open_wallet(cursor, state, wallet);
    if (index)
        return wallet_index_find(index, cursor, id);
    for (const struct grant *grant; (grant = packed_list_next(cursor));)
        if (wallet_entry_has_id(&grant->entry, id))
            return grant;
    return NULL;
}

bool wallet_find_unneeded_counts(struct packed_list_cursor *cursor, struct state *state,
                                 shm_ref wallet)
{
    struct wallet_index *index = open_wallet(cursor, state, wallet);
    if (index) {
        shm_ref part = wallet_index_first_due(index, 0, &(int64_t){0});
        if (!part)
            return false;
        packed_list_skip_to(cursor, part);
    }
    for (const struct wallet_entry *entry; (entry = packed_list_next(cursor));)
        if (entry->state == WALLET_CLAIM_COUNTS && wallet_entry_due_ms(&state->heap, entry) == 0)
            return true;
    return false;
}

struct packed_list_place wallet_find_claim_counts(struct state *state, shm_ref wallet,
                                                  shm_ref coupon)
{
    struct packed_list_cursor cursor;
    const struct wallet_index *index = open_wallet(&cursor, state, wallet);
    if (index)
        return wallet_index_claim_counts(index, coupon);
    for (const struct wallet_entry *entry; (entry = packed_list_next(&cursor));)
        if (wallet_entry_is_counts_of(entry, coupon))
            return cursor.place;
    return (struct packed_list_place){0};
}

const struct grant *wallet_find_imported(const struct call *call, struct state *state,
                                         shm_ref wallet, shm_ref coupon, struct bytes request_id)
{
    struct packed_list_cursor cursor;
    const struct wallet_index *index = open_wallet(&cursor, state, wallet);
    if (index)
        return wallet_index_repeated(index, call, coupon, request_id, true);
    const struct grant *first = NULL;
    for (const struct grant *grant; (grant = packed_list_next(&cursor));)
        if (grant->entry.coupon == coupon && grant_is_repeated(call, grant, request_id, true) &&
            (!first || grant_compare(grant, first) < 0))
            first = packed_list_peek(&state->heap, cursor.place);
    return first;
}

struct claims wallet_count_claims(struct state *state, shm_ref wallet,
                                  const struct coupon_summary *summary)
{
    struct packed_list_cursor cursor;
    const struct wallet_index *index = open_wallet(&cursor, state, wallet);
    if (index)
        return wallet_index_claims(index, summary);
    struct claims claims = {0};
    for (const struct wallet_entry *entry; (entry = packed_list_next(&cursor));)
        if (entry->coupon == summary->coupon)
            limits_count(summary, entry, &claims);
    return claims;
}

hotshelf_status wallet_check_room(struct state *state, shm_ref wallet, shm_ref coupon)
{
    if (!wallet || packed_list_entries(&state->heap, wallet) < WALLET_ENTRIES_MAX)
        return HOTSHELF_OK;
    struct wallet_usage usage = {coupon};
    struct wallet_index *index = long_wallets_use(state, wallet);
    if (index)
        wallet_index_count_usage(index, &usage);
    else
        limits_count_usages(&state->heap.latest, wallet, &usage, 1);
    return limits_of_wallet(&usage);
}
