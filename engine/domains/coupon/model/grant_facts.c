#include "engine/domains/coupon/model/grant_facts.h"

#include "engine/core/fact_codec.h"
#include "engine/core/probe.h"
#include "engine/domains/coupon/model/coupon_rows.h"
#include "engine/domains/coupon/model/coupon_summary.h"
#include "engine/domains/coupon/model/escrow.h"
#include "engine/domains/coupon/model/long_wallets.h"
#include "engine/domains/events/model/topics.h"
#include "engine/values/zones.h"

/*
 * For an old fact that lacks `day_end_ms`. If tzdata no longer has the zone, this gives the latest
 * time at which that day ends in any zone.
 */
static int64_t look_up_day_end(struct zones *zones, struct bytes zone_name, int64_t day)
{
    struct zone *zone = zones_find(zones, zone_name);
    return zone ? zone_day_start_ms(zone, day + 1) : (day + 1) * DAY_MS + DAY_MS / 2;
}

static void count_claim(struct state *state, struct coupon *coupon,
                        const struct coupon_claimed *fact)
{
    coupon_count_on_day(coupon, fact->day, fact->day_end_ms, 1);
    if (coupon->today.end_ms == UNSET)
        coupon->today.end_ms =
            look_up_day_end(&state->zones, text_peek(&state->heap, coupon->zone), fact->day);
    coupon->issued++;
}

static inline void note_change(struct state *state, struct bytes user, const struct grant *grant)
{
    if (!changes_are_wanted(state))
        return;
    coupon_note_stock(state, grant->entry.coupon);
    wallet_note_change(state, user, &grant->entry);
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
        wallet = wallet_of(state, fact->user);
    }
    if (!ref || fact->id <= root->last_grant)
        return false;
    root->last_grant = fact->id;
    struct coupon *coupon = heap_edit(heap, ref);
    count_claim(state, coupon, fact);
    coupon_summary_refresh_stock(heap, coupon);
    if (fact->given != UNSET)
        topics_announce_owned(state, text_peek(heap, coupon->owner));

    struct packed_list_place place;
    struct grant *grant = packed_list_append_at(heap, &root->wallets, fact->user, &wallet,
                                                sizeof *grant + fact->request_id.size, &place);
    grant->entry.coupon = ref;
    grant->entry.generation = coupon->expiry.generation % EXPIRY_GENERATIONS;
    grant->id = fact->id;
    grant->claimed = uint48_of(root->time_ms);
    grant->expires = uint48_of(fact->expires_ms);
    grant->ended = uint48_of(UNSET);
    grant_set_day(grant, coupon, true);
    grant_store_request_id(grant, fact->request_id);
    note_change(state, fact->user, grant);
    packed_list_due_at_by(heap, &root->wallets, wallet, fact->expires_ms);
    if (state->long_wallets)
        long_wallets_add(state, wallet, place);
    return coupon->issued <= coupon->options.stock;
}

static void probe_claimed(struct probe *probe, struct view *view, const struct root *root)
{
    (void)view;
    probe_packed_list(probe, &root->wallets, ((const struct coupon_claimed *)probe->fact)->user);
}

struct grant_record grant_record_claimed(const struct coupon_claimed *fact, int64_t time_ms)
{
    return (struct grant_record){.coupon = fact->coupon,
                                 .user = fact->user,
                                 .id = fact->id,
                                 .claimed_ms = time_ms,
                                 .life = {HOTSHELF_GRANT_READY, fact->expires_ms, 0, UNSET}};
}

static const char *claim_type(const void *fact)
{
    return ((const struct coupon_claimed *)fact)->given ? "coupon.given" : "coupon.claimed";
}

static void reply_claim(struct reply *reply, const void *fact, int64_t time_ms)
{
    struct grant_record record = grant_record_claimed(fact, time_ms);
    grant_record_reply(reply, &record, 0);
}

/*
 * For a checkpoint that does not list the owners of events. Gives the owner of the coupon that now
 * has this name, unless the grant was of an earlier coupon of that name. The wallet tells which: a
 * user who has claimed the present one still has that grant, or claim counts.
 */
static struct bytes owner_of_grant(struct state *state, struct bytes name, struct bytes user,
                                   int64_t id)
{
    struct view *view = &state->heap.latest;
    shm_ref ref = coupon_find(view, state->root, name);
    struct packed_list_cursor cursor;
    packed_list_open(&cursor, view, &state->root->wallets, user);
    for (const struct grant *grant; ref && (grant = packed_list_next(&cursor));)
        if (grant->entry.coupon == ref &&
            (grant->entry.state == WALLET_CLAIM_COUNTS || grant->id <= id))
            return text_peek(&state->heap, ((const struct coupon *)view_peek(view, ref))->owner);
    return (struct bytes){0};
}

static struct bytes claim_owner(struct state *state, const void *fact)
{
    const struct coupon_claimed *claim = fact;
    return owner_of_grant(state, claim->coupon, claim->user, claim->id);
}

static const struct event_form claim_event = {
    .type = claim_type,
    .reply_record = reply_claim,
    .owner = claim_owner,
    EVENT_PERSONAL(offsetof(struct coupon_claimed, user),
                   offsetof(struct coupon_claimed, request_id)),
};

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

FACT_CODEC(claimed_fields);

const struct fact_type coupon_claimed = {
    .code = 0x51,
    FIELDS_WITH_CODEC(claimed_fields),
    .apply = apply_claimed,
    .event = &claim_event,
    .probe = probe_claimed,
};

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

/* For a cause that is an order's own doing, or its hold's lapse. */
static bool store_order(struct heap *heap, struct grant *grant, const struct grant_changed *fact)
{
    bool was_ready = grant->entry.state == HOTSHELF_GRANT_READY;
    if (!fact->record.order.data || !(was_ready || grant->orders))
        return false;
    struct order *order =
        was_ready ? begin_order(heap, grant, fact->record.order) : heap_edit(heap, grant->orders);
    order->time_ms = fact->record.life.order_ms;
    order->refunded = fact->cause == GRANT_REFUNDED;
    order->refunds += order->refunded;
    return true;
}

static bool store_imported_order(struct heap *heap, struct grant *grant,
                                 const struct grant_record *record)
{
    if (grant_is_taken(&record->life))
        begin_order(heap, grant, record->order)->time_ms = record->life.order_ms;
    else if (grant->orders)
        ((struct order *)heap_edit(heap, grant->orders))->time_ms = record->life.order_ms;
    return true;
}

/* What depends on the cause, which is all but the state and its times. */
static bool store_cause(struct heap *heap, struct grant *grant, const struct grant_changed *fact)
{
    const struct coupon *coupon = heap_peek(heap, grant->entry.coupon);
    struct wallet_entry *entry = &grant->entry;
    switch (fact->cause) {
    case GRANT_EXPIRED:
    case GRANT_REVOKED:
        return true;
    case GRANT_UPDATED:
        return store_imported_order(heap, grant, &fact->record);
    case GRANT_REDATED:
    case GRANT_RECALLED:
        if (!grant_changes_behind(entry, &coupon->expiry))
            return false;
        entry->generation = (entry->generation + 1U) % EXPIRY_GENERATIONS;
        entry->is_touched = entry->is_imported;
        return true;
    case GRANT_RELEASED:
        return store_order(heap, grant, fact);
    default:
        entry->generation = coupon->expiry.generation % EXPIRY_GENERATIONS;
        entry->is_touched = entry->is_imported;
        return store_order(heap, grant, fact);
    }
}

static bool store_change(struct heap *heap, struct grant *grant, const struct grant_changed *fact)
{
    const struct grant_life *life = &fact->record.life;
    if (grant->entry.state >= HOTSHELF_GRANT_REVOKED || !store_cause(heap, grant, fact) ||
        (grant_is_taken(life) && !grant->orders))
        return false;
    const struct coupon *coupon = heap_peek(heap, grant->entry.coupon);
    struct coupon_counts *counts = heap_edit(heap, coupon->counts);
    grant_count_state(counts, grant->entry.state, -1);
    grant_count_state(counts, life->state, 1);
    if (grant_ended_ms(life) != UNSET)
        counts->last_ended_ms = MAX(counts->last_ended_ms, grant_ended_ms(life));
    grant->entry.state = (uint8_t)life->state;
    grant->expires = uint48_of(life->expires_ms);
    grant->ended = uint48_of(life->ended_ms);
    return true;
}

static const char *change_type(const void *fact)
{
    static const char *const types[GRANT_UPDATED + 1] = {
        [GRANT_HELD] = "coupon.held",         [GRANT_USED] = "coupon.used",
        [GRANT_RELEASED] = "coupon.released", [GRANT_REFUNDED] = "coupon.refunded",
        [GRANT_EXPIRED] = "coupon.expired",   [GRANT_RECALLED] = "coupon.expired",
        [GRANT_REVOKED] = "coupon.revoked",
    };
    return types[((const struct grant_changed *)fact)->cause];
}

static bool apply_changed(struct state *state, const void *data)
{
    const struct grant_changed *fact = data;
    const struct grant_record *record = &fact->record;
    struct heap *heap = &state->heap;
    struct packed_list_cursor cursor;
    shm_ref wallet = fact->place ? 0 : wallet_of(state, record->user);
    if (!fact->place && !wallet_find(&cursor, state, wallet, record->id))
        return false;
    struct grant *grant = packed_list_edit(heap, fact->place ? *fact->place : cursor.place);
    if (!store_change(heap, grant, fact))
        return false;
    const struct coupon *coupon = heap_peek(heap, grant->entry.coupon);
    note_change(state, record->user, grant);
    escrow_note_counts(state, coupon);
    if (change_type(fact))
        topics_announce_owned(state, text_peek(heap, coupon->owner));
    int64_t due_ms = wallet_entry_due_ms(heap, &grant->entry);
    if (due_ms == UNSET)
        return true;
    wallet = wallet ? wallet : wallet_of(state, record->user);
    packed_list_due_at_by(heap, &state_edit_root(state)->wallets, wallet, due_ms);
    struct wallet_index *index = long_wallets_find(state, wallet);
    if (index)
        wallet_index_due_by(index, grant, due_ms);
    return true;
}

static void probe_changed(struct probe *probe, struct view *view, const struct root *root)
{
    (void)view;
    const struct grant_changed *fact = probe->fact;
    probe_packed_list(probe, &root->wallets, fact->record.user);
}

static void reply_change(struct reply *reply, const void *fact, int64_t time_ms)
{
    (void)time_ms;
    struct grant_record record = ((const struct grant_changed *)fact)->record;
    /*
     * A grant released after its expiry is never shown as ready, though it expires in a later fact.
     */
    if (record.life.state == HOTSHELF_GRANT_READY && record.life.expires_ms <= record.life.order_ms)
        record.life.state = HOTSHELF_GRANT_EXPIRED;
    grant_record_reply(reply, &record, 0);
}

static struct bytes change_owner(struct state *state, const void *fact)
{
    const struct grant_record *record = &((const struct grant_changed *)fact)->record;
    return owner_of_grant(state, record->coupon, record->user, record->id);
}

static const struct event_form grant_event = {
    .type = change_type,
    .reply_record = reply_change,
    .owner = change_owner,
    EVENT_PERSONAL(offsetof(struct grant_changed, record.user),
                   offsetof(struct grant_changed, record.order)),
};

static const struct fact_field changed_fields[] = {
    FACT_NAME(struct grant_changed, record.coupon),
    FACT_NAME(struct grant_changed, record.user),
    FACT_OPTIONAL_NAME(struct grant_changed, record.order),
    FACT_NUMBER(struct grant_changed, record.id, 1, INT64_MAX),
    FACT_NUMBER(struct grant_changed, cause, 0, GRANT_UPDATED),
    FACT_NUMBER(struct grant_changed, record.claimed_ms, 0, TIME_MAX_MS),
    FACT_NUMBER(struct grant_changed, record.life.state, 0, HOTSHELF_GRANT_REVOKED),
    FACT_OPTIONAL(struct grant_changed, record.life.expires_ms, 0, TIME_MAX_MS),
    FACT_NUMBER(struct grant_changed, record.life.order_ms, 0, TIME_MAX_MS + 1),
    FACT_OPTIONAL(struct grant_changed, record.life.ended_ms, 0, TIME_MAX_MS + 1),
};

FACT_CODEC(changed_fields);

const struct fact_type grant_changed = {
    .code = 0x55,
    FIELDS_WITH_CODEC(changed_fields),
    .apply = apply_changed,
    .event = &grant_event,
    .probe = probe_changed,
};
