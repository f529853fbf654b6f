#include "engine/domains/coupon/model/coupon_rows.h"

#include "engine/domains/coupon/model/blocks.h"
#include "engine/domains/coupon/model/escrow.h"

/*
 * A leaving grant's refunds are sent again, for a mirror whose first copy has yet to reach them.
 * One step of the heap's has room for this many.
 */
#define REFUNDS_RESENT_MAX 64

static int64_t pending_expiry_ms(struct view *view, const struct coupon *coupon)
{
    struct expiry_changes copy;
    uint32_t pending = MIN(coupon->expiry.pending, EXPIRY_CHANGES_MAX);
    return pending ? ((const struct expiry_changes *)view_fetch(view, coupon->expiry.changes,
                                                                sizeof copy, &copy))
                         ->each[pending - 1]
                         .expires_ms
                   : UNSET;
}

static void put_coupon(struct row_sink *sink, struct bytes name, const struct coupon *coupon)
{
    static const char *const pause_words[] = {"no", "yes", "all"};
    struct view *view = sink->view;
    struct text_copy owner;
    struct text_copy zone;
    struct text_copy data;
    struct text_copy stack;
    const struct coupon_options *options = &coupon->options;
    ROW_PUT(sink, MIRROR_COUPONS, NO_USER, reply_text_value(name),
            row_word(pause_words[coupon->pause]),
            reply_text_value(text_fetch(view, coupon->owner, &owner)),
            reply_integer_value(coupon->stock_is_set), reply_integer_value(coupon->retired),
            reply_integer_value(pending_expiry_ms(sink->view, coupon)),
            reply_integer_value(options->stock), row_word(coupon_type_words[options->type]),
            reply_integer_value(options->amount),
            reply_decimal_value(options->percent, COUPON_PERCENT_SCALE),
            reply_integer_value(options->cap), reply_integer_value(options->min_spend),
            reply_integer_value(options->per_user), reply_integer_value(options->per_day),
            reply_integer_value(options->day_stock),
            reply_text_value(text_fetch(view, coupon->zone, &zone)),
            reply_integer_value(options->start_ms), reply_integer_value(options->end_ms),
            reply_integer_value(options->valid_ms),
            row_word(coupon_on_refund_words[options->on_refund]),
            reply_integer_value(options->priority), reply_integer_value(options->keep_ms),
            reply_text_value(text_fetch(view, coupon->data, &data)),
            row_word(coupon_audience_words[options->audience == COUPON_PUSH]),
            reply_text_value(text_fetch(view, coupon->stack, &stack)));
}

static struct ledger_row count_stock(struct view *view, const struct coupon *coupon)
{
    if (coupon->escrow)
        return escrow_sum_reports(view, coupon, UNSET);
    return (struct ledger_row){.own = coupon_totals(view, coupon),
                               .that_day = coupon->today.issued,
                               .day_end_ms = coupon->today.end_ms,
                               .day = coupon->today.number};
}

/* Reports from different instants may add up to a little less than nothing, or more than all. */
static void put_stock(struct row_sink *sink, struct bytes name, const struct coupon *coupon)
{
    struct ledger_row counts = count_stock(sink->view, coupon);
    bool has_day = counts.that_day > 0;
    ROW_PUT(sink, MIRROR_STOCK, NO_USER, reply_text_value(name),
            reply_integer_value(counts.own.issued), reply_integer_value(MAX(counts.own.held, 0)),
            reply_integer_value(CLAMP(counts.own.used, 0, counts.own.issued)),
            reply_integer_value(has_day ? counts.day : UNSET),
            reply_integer_value(has_day ? counts.day_end_ms : UNSET),
            reply_integer_value(counts.that_day));
}

static struct row_sink sink_for(struct state *state, const struct coupon *coupon)
{
    return coupon->dropped ? changes_removal_sink(state) : changes_sink(state);
}

void coupon_note_change(struct state *state, shm_ref ref)
{
    if (!changes_are_wanted(state))
        return;
    const struct coupon *coupon = heap_peek(&state->heap, ref);
    struct row_sink sink = sink_for(state, coupon);
    put_coupon(&sink, coupon_name(coupon), coupon);
    put_stock(&sink, coupon_name(coupon), coupon);
}

/* A dropped coupon's name may be another's by now, so this says nothing of one. */
void coupon_note_stock(struct state *state, shm_ref ref)
{
    const struct coupon *coupon = heap_peek(&state->heap, ref);
    struct row_sink sink = changes_sink(state);
    if (!coupon->dropped && !coupon->escrow)
        put_stock(&sink, coupon_name(coupon), coupon);
}

void coupon_note_report(struct state *state, shm_ref ref)
{
    const struct coupon *coupon = heap_peek(&state->heap, ref);
    struct row_sink sink = changes_sink(state);
    put_stock(&sink, coupon_name(coupon), coupon);
}

void coupon_note_scope(struct state *state, shm_ref ref)
{
    if (changes_are_wanted(state))
        changes_notify(state, MIRROR_SCOPE_CHANGED, coupon_name(heap_peek(&state->heap, ref)),
                       (struct bytes){0});
}

static void put_block(struct row_sink *sink, struct bytes user, int64_t until_ms)
{
    ROW_PUT(sink, MIRROR_BLOCKS, user, reply_text_value(user), reply_integer_value(until_ms));
}

void block_note_change(struct state *state, struct bytes user, int64_t until_ms, bool is_removed)
{
    struct row_sink sink = is_removed ? changes_removal_sink(state) : changes_sink(state);
    if (changes_are_wanted(state))
        put_block(&sink, user, until_ms);
}

/* Wallets */

static enum mirror_table table_of(const struct wallet_entry *entry)
{
    return entry->state == WALLET_CLAIM_COUNTS ? MIRROR_LIMITS
           : entry->state == WALLET_FORGOTTEN  ? MIRROR_FORGOTTEN_GRANTS
                                               : MIRROR_GRANTS;
}

static hotshelf_value coupon_value(struct view *view, const struct wallet_entry *entry,
                                   struct name_copy *copy)
{
    return reply_text_value(text_fetch_name(view, entry->coupon, sizeof(struct coupon), copy));
}

static hotshelf_value unless_empty(struct bytes text)
{
    return reply_text_value(text.size > 0 ? text : (struct bytes){0});
}

static void put_limits(struct row_sink *sink, struct bytes user, const struct claim_counts *counts)
{
    struct name_copy coupon;
    int64_t that_day = uint48_value(counts->claims_that_day);
    ROW_PUT(sink, MIRROR_LIMITS, user, reply_text_value(user),
            coupon_value(sink->view, &counts->entry, &coupon),
            reply_integer_value(uint48_value(counts->claims)),
            reply_integer_value(that_day > 0 ? counts->day : UNSET), reply_integer_value(that_day));
}

static void put_forgotten(struct row_sink *sink, struct bytes user, const struct grant *grant)
{
    struct name_copy coupon;
    ROW_PUT(sink, MIRROR_FORGOTTEN_GRANTS, user, reply_text_value(user),
            {HOTSHELF_INTEGER, {grant->id}}, coupon_value(sink->view, &grant->entry, &coupon),
            reply_integer_value(uint48_value(grant->claimed)),
            unless_empty(grant_request_id(grant)));
}

static void put_grant(struct row_sink *sink, struct bytes user, const struct grant *grant,
                      const struct grant_life *life, struct bytes order)
{
    struct name_copy coupon;
    ROW_PUT(sink, MIRROR_GRANTS, user, reply_text_value(user), {HOTSHELF_INTEGER, {grant->id}},
            coupon_value(sink->view, &grant->entry, &coupon),
            reply_integer_value(uint48_value(grant->claimed)),
            row_word(grant_real_state_words[life->state]), reply_integer_value(life->expires_ms),
            unless_empty(order),
            reply_integer_value(life->state == HOTSHELF_GRANT_HELD ? life->order_ms : UNSET),
            reply_integer_value(grant_ended_ms(life)), unless_empty(grant_request_id(grant)));
}

static void put_entry(struct row_sink *sink, struct bytes user, const struct wallet_entry *entry)
{
    const struct grant *grant = (const struct grant *)entry;
    if (entry->state == WALLET_CLAIM_COUNTS) {
        put_limits(sink, user, (const struct claim_counts *)entry);
    } else if (entry->state == WALLET_FORGOTTEN) {
        put_forgotten(sink, user, grant);
    } else {
        struct grant_life life = grant_stored(sink->view, grant);
        struct name_copy order;
        put_grant(sink, user, grant, &life,
                  grant_is_taken(&life) ? grant_fetch_order(sink->view, grant, &order)
                                        : (struct bytes){0});
    }
}

/* Looks at up to `most` orders, from that one back. */
static void put_refunds(struct row_sink *sink, struct bytes user, const struct grant *grant,
                        shm_ref ref, size_t most)
{
    for (; ref && most > 0; most--) {
        struct order copy;
        struct name_copy names[2];
        const struct order *order = view_fetch(sink->view, ref, sizeof copy, &copy);
        if (order->refunded)
            ROW_PUT(sink, MIRROR_REFUNDS, user, reply_text_value(user),
                    {HOTSHELF_INTEGER, {grant->id}},
                    coupon_value(sink->view, &grant->entry, &names[1]),
                    reply_integer_value(uint48_value(grant->claimed)),
                    reply_text_value(text_fetch_name(sink->view, ref, sizeof copy, &names[0])),
                    reply_integer_value(order->time_ms));
        ref = order->before;
    }
}

void wallet_note_refund(struct state *state, struct bytes user, const struct grant *grant,
                        shm_ref order)
{
    struct row_sink sink = changes_sink(state);
    put_refunds(&sink, user, grant, order, 1);
}

void wallet_note_change(struct state *state, struct bytes user, const struct wallet_entry *entry)
{
    struct row_sink sink = sink_for(state, heap_peek(&state->heap, entry->coupon));
    put_entry(&sink, user, entry);
    if (table_of(entry) == MIRROR_GRANTS)
        wallet_note_refund(state, user, (const struct grant *)entry,
                           ((const struct grant *)entry)->orders);
}

void wallet_note_removal(struct state *state, struct bytes user, const struct wallet_entry *entry)
{
    const struct coupon *coupon = heap_peek(&state->heap, entry->coupon);
    const struct grant *grant = (const struct grant *)entry;
    struct row_sink sink = changes_sink(state);
    if (coupon->dropped) /* mirrors have removed its rows, and its name may be another's */
        return;
    if (table_of(entry) == MIRROR_GRANTS)
        put_refunds(&sink, user, grant, grant->orders, REFUNDS_RESENT_MAX);
    sink = changes_removal_sink(state);
    put_entry(&sink, user, entry);
}

void wallet_note_passing(struct state *state, const struct grant *grant,
                         const struct grant_record *record)
{
    struct row_sink sink = changes_removal_sink(state);
    put_grant(&sink, record->user, grant, &record->life, record->order);
}

/* Scans */

static void scan_coupon(struct row_scan *scan, shm_ref ref, struct bytes name)
{
    struct coupon copy;
    const struct coupon *coupon = view_fetch(scan->sink.view, ref, sizeof copy, &copy);
    if (coupon->dropped)
        return;
    if (scan->table == MIRROR_COUPONS)
        put_coupon(&scan->sink, name, coupon);
    else
        put_stock(&scan->sink, name, coupon);
}

static void scan_wallet(struct row_scan *scan, shm_ref wallet, struct bytes user)
{
    struct view *view = scan->sink.view;
    bool wants_refunds = scan->table == MIRROR_REFUNDS;
    struct packed_list_cursor cursor;
    packed_list_open_at(&cursor, view, wallet);
    size_t passed = 0;
    for (const struct grant *grant;
         (grant = packed_list_next(&cursor)) && reply_pace(scan->sink.reply, passed++);) {
        if (table_of(&grant->entry) != (wants_refunds ? MIRROR_GRANTS : scan->table) ||
            *(const bool *)view_fetch_at(view, grant->entry.coupon,
                                         offsetof(struct coupon, dropped), sizeof(bool),
                                         &(bool){0}))
            continue;
        if (wants_refunds)
            put_refunds(&scan->sink, user, grant, grant->orders, GRANT_REFUNDS_MAX + 1);
        else
            put_entry(&scan->sink, user, &grant->entry);
    }
}

static void scan_block(struct row_scan *scan, shm_ref list, struct bytes user)
{
    struct packed_list_cursor cursor;
    packed_list_open_at(&cursor, scan->sink.view, list);
    const struct block *block = packed_list_next(&cursor);
    if (block)
        put_block(&scan->sink, user, block->until_ms);
}

void coupon_find_rows(struct row_scan *scan)
{
    const struct root *root = scan->root;
    struct packed_lists copy;
    if (scan->table == MIRROR_COUPONS || scan->table == MIRROR_STOCK)
        row_scan_by(scan, &root->coupons, scan_coupon);
    else if (scan->table >= MIRROR_GRANTS && scan->table <= MIRROR_FORGOTTEN_GRANTS)
        row_scan_by(scan, &root->wallets.index, scan_wallet);
    else if (scan->table == MIRROR_BLOCKS)
        row_scan_by(scan,
                    view_fetch_at(scan->sink.view, root->coupon_lists,
                                  offsetof(struct coupon_lists, blocks.index), sizeof copy.index,
                                  &copy.index),
                    scan_block);
}
