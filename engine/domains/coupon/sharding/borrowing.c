#include "engine/domains/coupon/sharding/borrowing.h"

#include "engine/domains/coupon/model/claim_limits.h"
#include "engine/domains/coupon/sharding/lending.h"

/* In `needs`: an EXEC has stalled, which may have any number of claims yet to come. */
#define NEED_DOUBLES ((size_t)1 << 62)

static void report(struct state *state, const struct coupon *coupon, bool is_urgent)
{
    sharding_note_report(state, (struct change){DOMAIN_COUPON, CHANGE_COUPON, coupon->serial},
                         is_urgent);
}

static size_t need_of(struct state *state, const struct coupon *coupon)
{
    return GPOINTER_TO_SIZE(
        g_hash_table_lookup(sharding_of(state)->needs, GUINT_TO_POINTER(coupon->serial)));
}

hotshelf_status borrowing_spend(struct call *call, const struct coupon *coupon, int64_t units,
                                int64_t more)
{
    struct state *state = &call->writer->state;
    int64_t holding = coupon->escrow ? escrow_holding(escrow_of(&state->heap, coupon), coupon) : 0;
    if (holding >= units) {
        /* Each time that its holding halves, the lender hears at once. */
        int64_t left = holding - units;
        bool has_halved = (holding ^ left) > left;
        const struct change change = {DOMAIN_COUPON, CHANGE_COUPON, coupon->serial};
        if (has_halved || !state->sharding ||
            !change_log_has_just_had(&state->sharding->reports, &change))
            report(state, coupon, has_halved);
        return HOTSHELF_OK;
    }
    size_t before = need_of(state, coupon);
    size_t need = MAX(before & ~NEED_DOUBLES, (size_t)(units - holding + more)) |
                  (call->writer->is_in_transaction ? NEED_DOUBLES : before & NEED_DOUBLES);
    g_hash_table_insert(sharding_of(state)->needs, GUINT_TO_POINTER(coupon->serial),
                        GSIZE_TO_POINTER(need));
    report(state, coupon, need != before);
    REFUSE(call, HOTSHELF_TRYAGAIN,
           "what is left of coupon %s has not reached this shard; another may be down",
           QUOTE(coupon_name(coupon)));
    return writer_stall(call, STALL_FOR_STOCK);
}

hotshelf_status coupon_prepare_to_import(struct call *call, const struct coupon *coupon,
                                         int64_t units)
{
    int64_t room = coupon->options.day_stock;
    if (coupon->escrow && room != UNSET) {
        const struct escrow_state *escrow = escrow_of(&call->writer->state.heap, coupon);
        room -= coupon->today.end_ms > call->now_ms ? coupon->today.issued : 0;
        room -= escrow->others_day_end_ms > call->now_ms ? escrow->others_today : 0;
    }
    if (call->root->shard && units > MAX(room, 0))
        return REFUSE(call, HOTSHELF_CONFLICT,
                      "on shards, an import must fit in what is left of today's DAYSTOCK of %s; "
                      "import first, and then set that",
                      QUOTE(coupon_name(coupon)));
    return coupon_prepare_to_issue(call, coupon, units, 0);
}

void borrowing_put_report(struct call *call, const struct change *change, struct message *out)
{
    struct state *state = &call->writer->state;
    shm_ref ref = change->type == CHANGE_COUPON ? coupon_find_serial(state, change->serial) : 0;
    const struct coupon *coupon = heap_peek(&state->heap, ref);
    if (!ref || !coupon->escrow)
        return;
    const struct escrow_state *escrow = escrow_of(&state->heap, coupon);
    bool has_own_pause = shard_copies_catalog(state) && coupon->pause > escrow->catalog_pause;
    struct stock_report record = {coupon_name(coupon),
                                  escrow->born,
                                  shard_of(state)->number,
                                  escrow_own_row(&state->heap, coupon),
                                  has_own_pause ? coupon->pause : COUPON_RUNNING,
                                  sharding_of(state)->is_recounting ? coupon->issued : UNSET};
    if (record.row.day_end_ms > call->now_ms &&
        !limits_is_same_day(record.row.day_end_ms, call->now_ms))
        record.row.day_end_ms = 0;
    size_t need = need_of(state, coupon);
    int64_t holding = MIN(escrow_holding(escrow, coupon), COUPON_NUMBER_MAX);
    int64_t more = MAX((int64_t)(need & ~NEED_DOUBLES), need & NEED_DOUBLES ? holding : 0);
    record.row.need = need ? MIN(holding + more, COUPON_NUMBER_MAX) : 0;
    message_put(out, &stock_reported, &record);
}

static void obey(struct escrow_state *escrow, const struct coupon *coupon,
                 const struct stock_order *order)
{
    escrow->order = order->order;
    escrow->received = MAX(escrow->received, order->lent);
    escrow->returned = MAX(escrow->returned, order->returned);
    escrow->carried.issued -= MAX(order->spent - escrow_spent(escrow, coupon), 0);
    int64_t holding = escrow_holding(escrow, coupon);
    if (holding < 0) /* only after lost writes */
        escrow->received -= holding;
    else if (holding > order->keep)
        escrow->returned += holding - order->keep;
}

static void learn_of_others(struct escrow_state *escrow, const struct stock_order *order)
{
    escrow->others = (struct grant_totals){MAX(escrow->others.issued, order->others.issued),
                                           order->others.held, order->others.used};
    if (order->day_end_ms == UNSET)
        return;
    bool is_same_day = order->day_end_ms == escrow->others_day_end_ms;
    escrow->others_today = MAX(is_same_day ? escrow->others_today : 0, order->others_today);
    escrow->others_day_end_ms = order->day_end_ms;
}

hotshelf_status borrowing_take_order(struct call *call, const void *data)
{
    const struct stock_order *order = data;
    struct state *state = &call->writer->state;
    sharding_note_listed(state, DOMAIN_COUPON, order->coupon);
    shm_ref ref = coupon_find(call->view, call->root, order->coupon);
    const struct coupon *coupon = view_peek(call->view, ref);
    const struct escrow_state *escrow =
        ref && coupon->escrow ? escrow_of(&state->heap, coupon) : NULL;
    if (!escrow || escrow->born != order->born || escrow->defined < order->defined)
        return REFUSE(call, HOTSHELF_TRYAGAIN, "coupon %s is not yet here", QUOTE(order->coupon));
    /* Units that are lent against a new day must not be spent on the old one. */
    bool is_daily = order->day_end_ms != UNSET && order->day_start_ms != UNSET;
    hotshelf_status status =
        is_daily ? sharding_catch_up_with(call, order->day_start_ms) : HOTSHELF_OK;
    struct escrow_changed fact = {order->coupon, *escrow, is_daily ? order->day : UNSET};
    bool is_new = order->order > escrow->order;
    if (is_new)
        obey(&fact.state, coupon, order);
    /* Claims that the catalog has lost are taken off the stock, so they must not count here too. */
    if (sharding_of(state)->is_after_loss)
        fact.state.others.issued = fact.state.others_today = 0;
    learn_of_others(&fact.state, order);
    if (status || memcmp(&fact.state, escrow, sizeof *escrow) == 0)
        return status;
    if (fact.state.received > LENT_MAX)
        return REFUSE(call, HOTSHELF_INVALID, "the totals of %s do not add up",
                      QUOTE(order->coupon));
    if ((status = writer_emit(call, HEAP_FREE, &escrow_changed, &fact)))
        return status;
    bool had_need =
        g_hash_table_remove(sharding_of(state)->needs, GUINT_TO_POINTER(coupon->serial));
    if (had_need)
        sharding_wake_stalled(state);
    if (had_need || is_new)
        report(state, coupon, is_new && order->keep != UNSET);
    return HOTSHELF_OK;
}
