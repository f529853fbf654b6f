#include "engine/domains/coupon/model/grant.h"

#include "engine/core/probe.h"
#include "engine/domains/coupon/model/grant_record.h"
#include "engine/domains/coupon/model/coupon_summary.h"
#include "engine/domains/events/model/topics.h"
#include "engine/values/zones.h"

const char *const grant_state_words[] = {"ready", "held", "used", "expired", "all", NULL};

int64_t wallet_entry_due_ms(struct heap *heap, const struct wallet_entry *entry)
{
    const struct coupon *coupon = heap_peek(heap, entry->coupon);
    if (entry->state == WALLET_TALLY)
        return coupon->dropped ? 0 : UNSET;
    struct grant_life life = grant_stored(&heap->latest, (const struct grant *)entry);
    int64_t ended_ms = grant_ended_ms(&life);
    if (ended_ms == UNSET)
        return grant_due_ms(&life);
    return coupon->dropped || ended_ms <= coupon->departed_ms ? 0
                                                              : ended_ms + coupon->terms.keep_ms;
}

/* For a claim that was logged without it. If the zone has gone, the latest that it can be. */
static int64_t look_up_day_end(struct bytes zone_name, int64_t day)
{
    struct zones zones = {0};
    struct zone *zone = zones_find(&zones, zone_name);
    int64_t end_ms = zone ? zone_day_start_ms(zone, day + 1) : (day + 1) * DAY_MS + DAY_MS / 2;
    zones_destroy(&zones);
    return end_ms;
}

static void count_claim(struct heap *heap, struct coupon *coupon, const struct coupon_claimed *fact)
{
    if (coupon->issued == 0 || fact->day != coupon->today.number) {
        coupon->today = (struct coupon_day){fact->day, fact->day_end_ms, fact->id};
        if (fact->day_end_ms == UNSET)
            coupon->today.end_ms = look_up_day_end(text_peek(heap, coupon->zone), fact->day);
    }
    coupon->issued++;
    coupon->today.issued++;
}

static bool apply_claimed(struct state *state, const void *data)
{
    const struct coupon_claimed *fact = data;
    struct heap *heap = &state->heap;
    struct root *root = state_edit_root(state);
    shm_ref ref = fact->found_coupon;
    shm_ref wallet = fact->found_wallet;
    if (!ref) {
        ref = coupon_find(&heap->latest, root, fact->coupon);
        wallet = index_find(&heap->latest, &root->wallets.index, fact->user);
    }
    if (!ref || fact->id <= root->last_grant)
        return false;
    root->last_grant = fact->id;
    struct coupon *coupon = heap_edit(heap, ref);
    count_claim(heap, coupon, fact);
    card_refresh(heap, ref);
    if (fact->given != UNSET)
        topics_announce_owned(state, text_peek(heap, coupon->owner));

    struct grant *grant = packed_list_append_at(heap, &root->wallets, fact->user, &wallet,
                                                sizeof *grant + fact->request_id.size, NULL);
    grant->entry.coupon = ref;
    grant->id = uint48_of(fact->id);
    grant->claimed = uint48_of(root->time_ms);
    grant->expires = uint48_of(fact->expires_ms);
    text_store(grant, offsetof(struct grant, request_size), fact->request_id);
    packed_list_due_at_by(heap, &root->wallets, wallet, fact->expires_ms);
    return coupon->issued <= coupon->terms.stock;
}

static void prefetch_claimed(struct probe *probe, struct view *view, const struct root *root)
{
    probe_packed_list(probe, view, &root->wallets,
                      ((const struct coupon_claimed *)probe->fact)->user);
}

static const struct fact_field claimed_fields[] = {
    FACT_NAME(struct coupon_claimed, coupon),
    FACT_NAME(struct coupon_claimed, user),
    FACT_OPTIONAL_NAME(struct coupon_claimed, request_id),
    FACT_NUMBER(struct coupon_claimed, id, 1, UINT48_MAX),
    FACT_NUMBER(struct coupon_claimed, day, -1, INT32_MAX),
    FACT_OPTIONAL(struct coupon_claimed, expires_ms, 0, TIME_MAX_MS),
    FACT_OPTIONAL(struct coupon_claimed, day_end_ms, 0, TIME_MAX_MS + 2 * DAY_MS),
    FACT_OPTIONAL(struct coupon_claimed, given, 0, 1),
};

const struct fact_type coupon_claimed = {0x51, FIELDS(claimed_fields), apply_claimed, &claim_event,
                                         prefetch_claimed};

/* Walks to a grant or, with no id, to a dropped coupon's tally. Null if there is none. */
static const struct grant *locate(struct packed_list_cursor *cursor, struct state *state,
                                  struct bytes user, int64_t id)
{
    packed_list_open(cursor, &state->heap.latest, &state->root->wallets, user);
    for (const struct grant *grant; (grant = packed_list_next(cursor));)
        if (grant->entry.state != WALLET_TALLY
                ? uint48_value(grant->id) == id
                : id == UNSET && wallet_entry_due_ms(&state->heap, &grant->entry) == 0)
            return grant;
    return NULL;
}

/* Replaces the latest order, unless that one has to be remembered for its refund. */
static struct order *begin_order(struct heap *heap, struct grant *grant, struct bytes name)
{
    shm_ref latest = grant->orders;
    struct order last = latest ? *(const struct order *)heap_peek(heap, latest) : (struct order){0};
    struct order *order = text_alloc(heap, sizeof *order, name, &grant->orders);
    order->before = last.refunded ? latest : last.before;
    order->refunds = last.refunds;
    if (latest && !last.refunded)
        heap_free(heap, latest);
    return order;
}

static void count_state(struct coupon_counts *counts, int64_t state, int change)
{
    counts->held += state == HOTSHELF_GRANT_HELD ? change : 0;
    counts->used += state == HOTSHELF_GRANT_USED ? change : 0;
    counts->expired += state == HOTSHELF_GRANT_EXPIRED ? change : 0;
}

static bool store_change(struct heap *heap, struct grant *grant, const struct grant_changed *fact)
{
    const struct grant_life *life = &fact->record.life;
    if (fact->cause != GRANT_EXPIRED) {
        bool was_ready = grant->entry.state == HOTSHELF_GRANT_READY;
        if (!fact->record.order.data || !(was_ready || grant->orders))
            return false;
        struct order *order = was_ready ? begin_order(heap, grant, fact->record.order)
                                        : heap_edit(heap, grant->orders);
        order->time_ms = life->order_ms;
        order->refunded = fact->cause == GRANT_REFUNDED;
        order->refunds += order->refunded;
    }
    const struct coupon *coupon = heap_peek(heap, grant->entry.coupon);
    struct coupon_counts *counts = heap_edit(heap, coupon->counts);
    count_state(counts, grant->entry.state, -1);
    count_state(counts, life->state, 1);
    if (grant_ended_ms(life) != UNSET)
        counts->last_ended_ms = MAX(counts->last_ended_ms, grant_ended_ms(life));
    grant->entry.state = (uint8_t)life->state;
    return true;
}

static bool apply_changed(struct state *state, const void *data)
{
    const struct grant_changed *fact = data;
    const struct grant_record *record = &fact->record;
    struct heap *heap = &state->heap;
    struct packed_list_cursor cursor;
    if (!fact->place && !locate(&cursor, state, record->user, record->id))
        return false;
    struct grant *grant = packed_list_edit(heap, fact->place ? *fact->place : cursor.place);
    if (!store_change(heap, grant, fact))
        return false;
    const struct coupon *coupon = heap_peek(heap, grant->entry.coupon);
    if (fact->cause != GRANT_RENEWED)
        topics_announce_owned(state, text_peek(heap, coupon->owner));
    packed_list_due_by(heap, &state_edit_root(state)->wallets, record->user,
                       wallet_entry_due_ms(heap, &grant->entry));
    return true;
}

static void prefetch_changed(struct probe *probe, struct view *view, const struct root *root)
{
    const struct grant_changed *fact = probe->fact;
    probe_packed_list(probe, view, &root->wallets, fact->record.user);
}

static const struct fact_field changed_fields[] = {
    FACT_NAME(struct grant_changed, record.coupon),
    FACT_NAME(struct grant_changed, record.user),
    FACT_OPTIONAL_NAME(struct grant_changed, record.order),
    FACT_NUMBER(struct grant_changed, record.id, 1, UINT48_MAX),
    FACT_NUMBER(struct grant_changed, cause, 0, GRANT_RENEWED),
    FACT_NUMBER(struct grant_changed, record.claimed_ms, 0, TIME_MAX_MS),
    FACT_NUMBER(struct grant_changed, record.life.state, 0, HOTSHELF_GRANT_EXPIRED),
    FACT_OPTIONAL(struct grant_changed, record.life.expires_ms, 0, TIME_MAX_MS),
    FACT_NUMBER(struct grant_changed, record.life.order_ms, 0, TIME_MAX_MS + 1),
};

const struct fact_type grant_changed = {0x55, FIELDS(changed_fields), apply_changed, &grant_event,
                                        prefetch_changed};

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
    if (!fact->cursor && !locate(&found, state, fact->user, fact->id))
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
