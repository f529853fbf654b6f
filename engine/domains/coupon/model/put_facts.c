#include "engine/domains/coupon/model/put_facts.h"

#include "engine/core/fact_codec.h"
#include "engine/core/probe.h"
#include "engine/domains/coupon/model/coupon_rows.h"
#include "engine/domains/coupon/model/long_wallets.h"

/* False if the day is a new one, and the fact does not say when it ends. */
static bool take_stock(struct heap *heap, struct coupon *coupon, int64_t claims, struct put_day day,
                       int64_t claims_that_day)
{
    coupon->issued += claims;
    if (day.number != UNSET)
        coupon_count_on_day(coupon, day.number, day.end_ms, claims_that_day);
    coupon_summary_refresh_stock(heap, coupon);
    return coupon->issued <= coupon->options.stock && coupon->today.end_ms != UNSET;
}

static void count_grant(struct heap *heap, const struct coupon *coupon,
                        const struct grant_put *fact)
{
    const struct grant_life *life = &fact->record.life;
    if (life->state == HOTSHELF_GRANT_READY)
        return;
    struct coupon_counts *counts = heap_edit(heap, coupon->counts);
    grant_count_state(counts, life->state, 1);
    counts->of_unknown_end += fact->is_end_unknown == 1;
    counts->departed += fact->is_forgotten;
    counts->counting_entries += fact->is_forgotten;
    if (grant_ended_ms(life) != UNSET)
        counts->last_ended_ms = MAX(counts->last_ended_ms, grant_ended_ms(life));
}

static void fill_grant(struct heap *heap, struct grant *grant, const struct grant_put *fact)
{
    const struct grant_record *record = &fact->record;
    const struct coupon *coupon = heap_peek(heap, grant->entry.coupon);
    grant->entry.state = fact->is_forgotten ? WALLET_FORGOTTEN : (uint8_t)record->life.state;
    grant->entry.generation = coupon->expiry.generation % EXPIRY_GENERATIONS;
    grant->entry.is_imported = fact->is_imported == 1;
    grant->id = record->id;
    grant->claimed = uint48_of(record->claimed_ms);
    grant->expires = uint48_of(record->life.expires_ms);
    grant->ended = uint48_of(record->life.ended_ms);
    grant_set_day(grant, coupon, fact->day.number != UNSET);
    grant_store_request_id(grant, fact->request_id);
    if (fact->is_forgotten || !grant_is_taken(&record->life))
        return;
    struct order *order = text_alloc(heap, sizeof *order, record->order, &grant->orders);
    order->time_ms = record->life.order_ms;
}

static void note_grant(struct state *state, const struct grant *grant, const struct grant_put *fact)
{
    coupon_note_stock(state, grant->entry.coupon);
    if (fact->is_forgotten && fact->is_end_unknown != 1)
        wallet_note_passing(state, grant, &fact->record);
    wallet_note_change(state, fact->record.user, &grant->entry);
}

static bool apply_grant(struct state *state, const void *data)
{
    const struct grant_put *fact = data;
    const struct grant_record *record = &fact->record;
    struct heap *heap = &state->heap;
    struct root *root = state_edit_root(state);
    shm_ref ref = fact->found_coupon;
    shm_ref wallet = fact->found_wallet;
    if (!ref) {
        ref = coupon_find(&heap->latest, root, record->coupon);
        wallet = wallet_of(state, record->user);
    }
    if (!ref || (fact->is_forgotten && record->life.state <= HOTSHELF_GRANT_HELD) ||
        (fact->is_end_unknown == 1 &&
         (!fact->is_forgotten || record->life.state != HOTSHELF_GRANT_EXPIRED)))
        return false;
    /* An id from the counter raises it wherever it stands. */
    if (record->id <= GRANT_ID_RAISES_MAX || (fact->is_new_id && record->id <= UINT48_MAX))
        root->last_grant = MAX(root->last_grant, record->id);
    struct coupon *coupon = heap_edit(heap, ref);
    if (!take_stock(heap, coupon, 1, fact->day, 1))
        return false;
    count_grant(heap, coupon, fact);

    struct packed_list_place place;
    struct grant *grant = packed_list_append_at(heap, &root->wallets, record->user, &wallet,
                                                sizeof *grant + fact->request_id.size, &place);
    grant->entry.coupon = ref;
    fill_grant(heap, grant, fact);
    if (changes_are_wanted(state))
        note_grant(state, grant, fact);
    packed_list_due_at_by(heap, &root->wallets, wallet, wallet_entry_due_ms(heap, &grant->entry));
    long_wallets_add(state, wallet, place);
    return true;
}

static void probe_grant(struct probe *probe, struct view *view, const struct root *root)
{
    (void)view;
    probe_packed_list(probe, &root->wallets, ((const struct grant_put *)probe->fact)->record.user);
}

static const struct fact_field grant_fields[] = {
    FACT_NAME(struct grant_put, record.coupon),
    FACT_NAME(struct grant_put, record.user),
    FACT_OPTIONAL_NAME(struct grant_put, record.order),
    FACT_OPTIONAL_NAME(struct grant_put, request_id),
    FACT_NUMBER(struct grant_put, record.id, 1, INT64_MAX),
    FACT_NUMBER(struct grant_put, record.claimed_ms, 0, TIME_MAX_MS),
    FACT_NUMBER(struct grant_put, record.life.state, 0, HOTSHELF_GRANT_REVOKED),
    FACT_OPTIONAL(struct grant_put, record.life.expires_ms, 0, TIME_MAX_MS),
    FACT_NUMBER(struct grant_put, record.life.order_ms, 0, TIME_MAX_MS),
    FACT_OPTIONAL(struct grant_put, record.life.ended_ms, 0, TIME_MAX_MS),
    FACT_OPTIONAL(struct grant_put, day.number, -1, INT32_MAX),
    FACT_OPTIONAL(struct grant_put, day.end_ms, 0, TIME_MAX_MS + 2 * DAY_MS),
    FACT_NUMBER(struct grant_put, is_new_id, 0, 1),
    FACT_NUMBER(struct grant_put, is_imported, 0, 1),
    FACT_NUMBER(struct grant_put, is_forgotten, 0, 1),
    FACT_OPTIONAL(struct grant_put, is_end_unknown, 0, 1),
};

FACT_CODEC(grant_fields);

const struct fact_type grant_put = {
    .code = 0x63,
    FIELDS_WITH_CODEC(grant_fields),
    .apply = apply_grant,
    .probe = probe_grant,
};

static bool add_to_wallet(struct state *state, shm_ref ref, const struct claims_put *fact)
{
    struct heap *heap = &state->heap;
    const struct coupon *coupon = heap_peek(heap, ref);
    shm_ref wallet = wallet_of(state, fact->user);
    struct packed_list_place place = wallet_find_claim_counts(state, wallet, ref);
    bool is_new = !place.part;
    struct claim_counts *claim_counts =
        is_new ? packed_list_append_at(heap, &state_edit_root(state)->wallets, fact->user, &wallet,
                                       sizeof *claim_counts, &place)
               : packed_list_edit(heap, place);
    bool fits = fact->claims > 0 && fact->claims <= UINT48_MAX - uint48_value(claim_counts->claims);
    claim_counts_add(claim_counts, ref, coupon, fact->claims, fact->claims_that_day);
    ((struct coupon_counts *)heap_edit(heap, coupon->counts))->counting_entries += is_new;
    if (changes_are_wanted(state))
        wallet_note_change(state, fact->user, &claim_counts->entry);
    if (is_new)
        long_wallets_add(state, wallet, place);
    return fits && coupon_needs_claim_counts(coupon);
}

static bool apply_claims(struct state *state, const void *data)
{
    const struct claims_put *fact = data;
    struct heap *heap = &state->heap;
    shm_ref ref = coupon_find(&heap->latest, state->root, fact->coupon);
    if (!ref || fact->claims_that_day > fact->claims ||
        (fact->day.number == UNSET) != (fact->claims_that_day == 0))
        return false;
    struct coupon *coupon = heap_edit(heap, ref);
    struct coupon_counts *counts = heap_edit(heap, coupon->counts);
    counts->departed += fact->claims;
    counts->uncounted += fact->user.data ? 0 : fact->claims;
    counts->used += fact->used;
    counts->expired += fact->claims - fact->used;
    counts->of_unknown_end += fact->claims - fact->used;
    if (!take_stock(heap, coupon, fact->claims, fact->day, fact->claims_that_day))
        return false;
    if (changes_are_wanted(state))
        coupon_note_stock(state, ref);
    return counts->of_unknown_end >= 0 && (!fact->user.data || add_to_wallet(state, ref, fact));
}

static const struct fact_field claims_fields[] = {
    FACT_NAME(struct claims_put, coupon),
    FACT_OPTIONAL_NAME(struct claims_put, user),
    FACT_NUMBER(struct claims_put, claims, 0, COUPON_NUMBER_MAX),
    FACT_OPTIONAL(struct claims_put, day.number, -1, INT32_MAX),
    FACT_OPTIONAL(struct claims_put, day.end_ms, 0, TIME_MAX_MS + 2 * DAY_MS),
    FACT_NUMBER(struct claims_put, claims_that_day, 0, COUPON_NUMBER_MAX),
    FACT_NUMBER(struct claims_put, used, 0, COUPON_NUMBER_MAX),
};

const struct fact_type claims_put = {
    .code = 0x64,
    FIELDS(claims_fields),
    .apply = apply_claims,
};

/* It goes behind the grant's latest order, if there is one, as that says how the grant stands. */
static bool apply_refund(struct state *state, const void *data)
{
    const struct refund_put *fact = data;
    struct heap *heap = &state->heap;
    struct packed_list_cursor cursor;
    const struct grant *found = wallet_find(&cursor, state, wallet_of(state, fact->user), fact->id);
    if (!found || found->entry.state == WALLET_FORGOTTEN)
        return false;
    struct grant *grant = packed_list_edit(heap, cursor.place);
    struct order *latest = grant->orders ? heap_edit(heap, grant->orders) : NULL;
    if (latest ? latest->refunds >= GRANT_REFUNDS_MAX : grant->entry.state == HOTSHELF_GRANT_USED)
        return false;
    shm_ref *link = latest ? &latest->before : &grant->orders;
    shm_ref before = *link;
    struct order *order = text_alloc(heap, sizeof *order, fact->order, link);
    *order = (struct order){fact->time_ms, before, .refunds = 1, .refunded = true};
    if (before)
        order->refunds += ((const struct order *)heap_peek(heap, before))->refunds;
    if (latest)
        latest->refunds++;
    if (changes_are_wanted(state))
        wallet_note_refund(state, fact->user, grant, *link);
    return true;
}

static const struct fact_field refund_fields[] = {
    FACT_NAME(struct refund_put, user),
    FACT_NAME(struct refund_put, order),
    FACT_NUMBER(struct refund_put, id, 1, INT64_MAX),
    FACT_NUMBER(struct refund_put, time_ms, 0, TIME_MAX_MS),
};

const struct fact_type refund_put = {.code = 0x6c, FIELDS(refund_fields), .apply = apply_refund};
