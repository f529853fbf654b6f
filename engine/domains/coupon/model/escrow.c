#include "engine/domains/coupon/model/escrow.h"

#include "engine/domains/coupon/model/coupon_summary.h"
#include "engine/domains/events/model/changes.h"

struct grant_totals coupon_totals(struct view *view, const struct coupon *coupon)
{
    struct coupon_counts counts_copy;
    const struct coupon_counts *counts =
        view_fetch(view, coupon->counts, sizeof counts_copy, &counts_copy);
    if (!coupon->escrow)
        return (struct grant_totals){coupon->issued, counts->held, counts->used};
    struct escrow_state copy;
    const struct escrow_state *escrow = view_fetch(view, coupon->escrow, sizeof copy, &copy);
    /* Reports from different instants may add up to a little less than nothing. */
    int64_t issued = MAX(escrow_spent(escrow, coupon) + escrow->others.issued, coupon->issued);
    return (struct grant_totals){MIN(issued, coupon->options.stock),
                                 MAX(counts->held - escrow->carried.held + escrow->others.held, 0),
                                 MAX(counts->used - escrow->carried.used + escrow->others.used, 0)};
}

int64_t coupon_count_in_wallets(const struct heap *heap, const struct coupon *coupon)
{
    if (!coupon->escrow)
        return coupon->issued -
               ((const struct coupon_counts *)heap_peek(heap, coupon->counts))->departed;
    const struct escrow *escrow = heap_peek(heap, coupon->escrow);
    const struct ledger_row *rows = heap_peek(heap, escrow->ledger);
    int64_t count = 0;
    for (uint32_t i = 0; i < escrow->rows; i++)
        count += rows[i].own.issued - rows[i].departed;
    return count;
}

/* A lapped view may have any numbers. */
static int64_t add_wrapping(int64_t a, int64_t b)
{
    return (int64_t)((uint64_t)a + (uint64_t)b);
}

struct ledger_row escrow_sum_reports(struct view *view, const struct coupon *coupon, int64_t but)
{
    struct escrow copy;
    const struct escrow *escrow = view_fetch(view, coupon->escrow, sizeof copy, &copy);
    struct ledger_row sum = {0};
    for (uint32_t shard = 0; shard < MIN(escrow->rows, SHARDS_MAX); shard++) {
        struct ledger_row row_copy;
        const struct ledger_row *row = view_fetch_at(view, escrow->ledger, shard * sizeof row_copy,
                                                     sizeof row_copy, &row_copy);
        if (shard == but)
            continue;
        sum.own.issued = add_wrapping(sum.own.issued, row->own.issued);
        sum.own.held = add_wrapping(sum.own.held, row->own.held);
        sum.own.used = add_wrapping(sum.own.used, row->own.used);
        if (row->that_day > 0 && row->day_end_ms > sum.day_end_ms)
            sum =
                (struct ledger_row){.own = sum.own, .day_end_ms = row->day_end_ms, .day = row->day};
        if (row->day_end_ms == sum.day_end_ms && sum.day_end_ms > 0)
            sum.that_day = add_wrapping(sum.that_day, row->that_day);
    }
    return sum;
}

struct ledger_row escrow_own_row(const struct heap *heap, const struct coupon *coupon)
{
    const struct escrow_state *escrow = escrow_of(heap, coupon);
    const struct coupon_counts *counts = heap_peek(heap, coupon->counts);
    return (struct ledger_row){.lent = escrow->received,
                               .keep = UNSET,
                               .returned = escrow->returned,
                               .obeyed = escrow->order,
                               .own = {escrow_spent(escrow, coupon),
                                       counts->held - escrow->carried.held,
                                       counts->used - escrow->carried.used},
                               .departed = counts->departed,
                               .that_day = coupon->today.issued,
                               .day_end_ms = coupon->today.end_ms,
                               .day = coupon->today.number};
}

static struct ledger_row *edit_row(struct heap *heap, struct escrow *escrow, int64_t shard)
{
    size_t size = (size_t)(shard + 1) * sizeof(struct ledger_row);
    struct ledger_row *rows = !escrow->ledger        ? heap_alloc(heap, size, &escrow->ledger)
                              : shard < escrow->rows ? heap_edit(heap, escrow->ledger)
                                                     : heap_resize(heap, &escrow->ledger, size);
    while (escrow->rows <= shard)
        rows[escrow->rows++] = (struct ledger_row){.keep = UNSET};
    return &rows[shard];
}

static struct escrow *edit_or_add(struct heap *heap, shm_ref ref)
{
    const struct coupon *coupon = heap_peek(heap, ref);
    return coupon->escrow ? heap_edit(heap, coupon->escrow)
                          : heap_alloc(heap, sizeof(struct escrow),
                                       &((struct coupon *)heap_edit(heap, ref))->escrow);
}

/* What it has issued so far counts as lent to the catalog's shard. */
struct escrow_state *escrow_edit(struct state *state, shm_ref ref)
{
    struct heap *heap = &state->heap;
    const struct coupon *coupon = heap_peek(heap, ref);
    if (coupon->dropped || !state->root->shard)
        return NULL;
    bool is_new = !coupon->escrow;
    struct escrow *escrow = edit_or_add(heap, ref);
    if (is_new) {
        escrow->state.received = coupon->issued;
        *edit_row(heap, escrow, shard_of(state)->number) = escrow_own_row(heap, coupon);
    }
    return &escrow->state;
}

void escrow_free(struct heap *heap, struct coupon *coupon)
{
    if (!coupon->escrow)
        return;
    shm_ref ledger = ((const struct escrow *)heap_peek(heap, coupon->escrow))->ledger;
    if (ledger)
        heap_free(heap, ledger);
    heap_free(heap, coupon->escrow);
    coupon->escrow = 0;
}

static struct change change_of(const struct state *state, shm_ref ref, enum coupon_change type)
{
    return (struct change){DOMAIN_COUPON, (uint8_t)type,
                           ((const struct coupon *)heap_peek(&state->heap, ref))->serial};
}

void escrow_note_defined(struct state *state, shm_ref ref, bool is_new)
{
    const struct coupon *coupon = heap_peek(&state->heap, ref);
    if (!shard_owns_catalog(state)) {
        changes_note_catalog(state);
        sharding_note_report(state, change_of(state, ref, CHANGE_COUPON), true);
        return;
    }
    int64_t version = sharding_next_version(state);
    changes_note_catalog(state);
    struct escrow_state *escrow = escrow_edit(state, ref);
    if (!escrow) {
        sharding_note_news(
            state, (struct change){DOMAIN_COUPON, CHANGE_DROP, .name = coupon_name(coupon)});
        return;
    }
    escrow->defined = version;
    escrow->born = is_new ? version : escrow->born;
    sharding_note_news(state, change_of(state, ref, CHANGE_COUPON));
    sharding_wake_stalled(state);
}

void escrow_note_expired(struct state *state, shm_ref ref, int64_t expires_ms)
{
    if (!shard_owns_catalog(state))
        return;
    escrow_note_defined(state, ref, false);
    struct escrow_state *escrow = escrow_edit(state, ref);
    escrow->expired = escrow->defined;
    escrow->expires_ms = expires_ms;
}

void escrow_note_scoped(struct state *state, shm_ref ref)
{
    struct escrow_state *escrow = shard_owns_catalog(state) ? escrow_edit(state, ref) : NULL;
    if (escrow) {
        escrow->scoped = sharding_next_version(state);
        sharding_note_news(state, change_of(state, ref, CHANGE_SCOPE));
    }
    changes_note_catalog(state);
}

void escrow_note_ruled(struct state *state, shm_ref ref, struct bytes store, struct bytes product)
{
    if (shard_owns_catalog(state))
        escrow_edit(state, ref)->ruled = sharding_next_version(state);
    changes_note_catalog(state);
    if (!shard_owns_catalog(state))
        return;
    struct change change = change_of(state, ref, CHANGE_RULE);
    change.name = store;
    change.detail = product;
    sharding_note_news(state, change);
}

static shm_ref find_named(struct state *state, const void *fact)
{
    return coupon_find(&state->heap.latest, state->root,
                       ((const struct coupon_named *)fact)->coupon);
}

static bool apply_opened(struct state *state, const void *fact)
{
    shm_ref ref = find_named(state, fact);
    return ref && escrow_edit(state, ref);
}

static const struct fact_field opened_fields[] = {FACT_NAME(struct coupon_named, coupon)};

const struct fact_type escrow_opened = {0x6d, FIELDS(opened_fields), apply_opened};

static bool apply_changed(struct state *state, const void *data)
{
    const struct escrow_changed *fact = data;
    struct heap *heap = &state->heap;
    shm_ref ref = find_named(state, fact);
    if (!ref)
        return false;
    edit_or_add(heap, ref)->state = fact->state;
    if (fact->day != UNSET)
        coupon_begin_day(heap_edit(heap, ref), fact->day, fact->state.others_day_end_ms);
    coupon_summary_refresh_stock(heap, heap_peek(heap, ref));
    return true;
}

static const struct fact_field changed_fields[] = {
    FACT_NAME(struct escrow_changed, coupon),
    ESCROW_STAMP(struct escrow_changed, state.born),
    ESCROW_STAMP(struct escrow_changed, state.defined),
    ESCROW_STAMP(struct escrow_changed, state.scoped),
    ESCROW_STAMP(struct escrow_changed, state.ruled),
    ESCROW_STAMP(struct escrow_changed, state.expired),
    FACT_NUMBER(struct escrow_changed, state.expires_ms, 0, TIME_MAX_MS),
    FACT_NUMBER(struct escrow_changed, state.catalog_pause, 0, COUPON_ALL_PAUSED),
    FACT_NUMBER(struct escrow_changed, state.received, 0, LENT_MAX),
    FACT_NUMBER(struct escrow_changed, state.returned, 0, LENT_MAX),
    ESCROW_TOTAL(struct escrow_changed, state.order),
    FACT_NUMBER(struct escrow_changed, state.carried.issued, -LENT_MAX, LENT_MAX),
    ESCROW_SHARE(struct escrow_changed, state.carried.held),
    ESCROW_SHARE(struct escrow_changed, state.carried.used),
    FACT_NUMBER(struct escrow_changed, state.others.issued, 0, COUPON_NUMBER_MAX),
    FACT_NUMBER(struct escrow_changed, state.others.held, -LENT_MAX, LENT_MAX),
    FACT_NUMBER(struct escrow_changed, state.others.used, -LENT_MAX, LENT_MAX),
    FACT_NUMBER(struct escrow_changed, state.others_today, 0, COUPON_NUMBER_MAX),
    FACT_NUMBER(struct escrow_changed, state.others_day_end_ms, 0, TIME_MAX_MS + 2 * DAY_MS),
    FACT_OPTIONAL(struct escrow_changed, day, -1, INT32_MAX),
};

const struct fact_type escrow_changed = {0x6e, FIELDS(changed_fields), apply_changed};

struct ledger_row *escrow_edit_row(struct heap *heap, shm_ref ref, int64_t shard)
{
    return edit_row(heap, edit_or_add(heap, ref), shard);
}
