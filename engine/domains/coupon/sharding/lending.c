#include "engine/domains/coupon/sharding/lending.h"

#include "engine/domains/coupon/model/coupon_facts.h"
#include "engine/domains/coupon/model/coupon_reply.h"
#include "engine/domains/coupon/sharding/ledger.h"

#include <inttypes.h>

#define PRESENT_WITHIN_MS 1500
#define GATHERING_MS 1500 /* after the last try of the request, which is run each second */

#define DAY_FIELD(member)                                                                          \
    FACT_OPTIONAL(struct stock_order, member, -DAY_MS, TIME_MAX_MS + 2 * DAY_MS)

static const struct fact_field order_fields[] = {
    FACT_NAME(struct stock_order, coupon),
    ESCROW_STAMP(struct stock_order, born),
    ESCROW_STAMP(struct stock_order, defined),
    ESCROW_TOTAL(struct stock_order, order),
    FACT_NUMBER(struct stock_order, lent, 0, LENT_MAX),
    FACT_OPTIONAL(struct stock_order, keep, 0, LENT_MAX),
    FACT_NUMBER(struct stock_order, returned, 0, LENT_MAX),
    FACT_NUMBER(struct stock_order, spent, 0, COUPON_NUMBER_MAX),
    FACT_NUMBER(struct stock_order, others.issued, 0, COUPON_NUMBER_MAX),
    FACT_NUMBER(struct stock_order, others.held, -LENT_MAX, LENT_MAX),
    FACT_NUMBER(struct stock_order, others.used, -LENT_MAX, LENT_MAX),
    FACT_OPTIONAL(struct stock_order, day, -1, INT32_MAX),
    DAY_FIELD(day_start_ms),
    FACT_OPTIONAL(struct stock_order, day_end_ms, 0, TIME_MAX_MS + 2 * DAY_MS),
    FACT_NUMBER(struct stock_order, others_today, 0, COUPON_NUMBER_MAX),
};

const struct fact_type stock_ordered = {0xd0, FIELDS(order_fields)};

static const struct fact_field report_fields[] = {
    FACT_NAME(struct stock_report, coupon),
    ESCROW_STAMP(struct stock_report, born),
    FACT_NUMBER(struct stock_report, shard, 0, SHARDS_MAX - 1),
    REPORTED_FIELDS(struct stock_report, row),
    FACT_NUMBER(struct stock_report, own_pause, 0, COUPON_ALL_PAUSED),
    FACT_OPTIONAL(struct stock_report, row.day, -1, INT32_MAX),
    FACT_OPTIONAL(struct stock_report, grants, 0, COUPON_NUMBER_MAX),
};

const struct fact_type stock_reported = {0xd1, FIELDS(report_fields)};

static struct zone *zone_of(struct call *call, const struct coupon *coupon)
{
    struct state *state = &call->writer->state;
    return zones_find(&state->zones, text_peek(&state->heap, coupon->zone));
}

/* If tzdata has lost the zone, no day is known to be over, and so little is lent. */
static struct ledger open_ledger(struct call *call, const struct coupon *coupon,
                                 const struct coupon_options *options)
{
    struct state *state = &call->writer->state;
    const struct sharding *sharding = sharding_of(state);
    const struct escrow *escrow = heap_peek(&state->heap, coupon->escrow);
    struct ledger ledger = {
        heap_peek(&state->heap, escrow->ledger),
        escrow->rows,
        options->stock,
        options->day_stock,
        call->now_ms,
        UNSET,
        (uint64_t)shard_of(state)->borrowers,
        .is_gathering =
            g_hash_table_contains(sharding->gathering, GUINT_TO_POINTER(coupon->serial)),
    };
    struct zone *zone = options->day_stock == UNSET ? NULL : zone_of(call, coupon);
    if (zone)
        ledger.day_end_ms = zone_day_start_ms(zone, zone_day(zone, call->now_ms) + 1);
    for (uint32_t i = 0; i < ledger.count; i++)
        if (call->writer->steady_ms - sharding->peers[i].heard_ms < PRESENT_WITHIN_MS)
            ledger.present |= UINT64_C(1) << i;
    return ledger;
}

static hotshelf_status store_row(struct call *call, const struct coupon *coupon,
                                 const struct ledger *ledger, int64_t shard, struct ledger_row row)
{
    struct ledger_row before = ledger_row_of(ledger, shard);
    return memcmp(&before, &row, sizeof row) == 0
               ? HOTSHELF_OK
               : writer_emit(call, HEAP_UPKEEP, &ledger_changed,
                             &(struct ledger_changed){coupon_name(coupon), shard, row});
}

hotshelf_status lending_put_order(struct call *call, const struct coupon *coupon, struct news *news)
{
    struct ledger ledger = open_ledger(call, coupon, &coupon->options);
    struct ledger_sums sums = ledger_sum(&ledger);
    struct ledger_row row = ledger_plan(&ledger, news->shard);
    hotshelf_status status = store_row(call, coupon, &ledger, news->shard, row);
    if (status == HOTSHELF_OOM) /* the news has to go on, as it may have a pause */
        row = ledger_row_of(&ledger, news->shard);
    else if (status)
        return status;
    const struct escrow_state *escrow = escrow_of(&call->writer->state.heap, coupon);
    struct stock_order order = {
        .coupon = coupon_name(coupon),
        .born = escrow->born,
        .defined = escrow->defined,
        .order = row.order,
        .lent = row.lent,
        .keep = row.keep,
        .returned = row.returned,
        .spent = row.own.issued,
        .others = {MAX(sums.totals.issued - row.own.issued, 0), sums.totals.held - row.own.held,
                   sums.totals.used - row.own.used},
        .day = UNSET,
        .day_start_ms = UNSET,
        .day_end_ms = ledger.day_end_ms,
        .others_today = MAX(sums.today - ledger_claims_today(&ledger, &row), 0),
    };
    if (ledger.day_end_ms != UNSET) {
        order.day = zone_day(zone_of(call, coupon), call->now_ms);
        order.day_start_ms = zone_day_start_ms(zone_of(call, coupon), order.day);
    }
    message_put(&news->message, &stock_ordered, &order);
    return HOTSHELF_OK;
}

static void note_coupon(struct state *state, uint32_t serial)
{
    sharding_note_news(state, (struct change){DOMAIN_COUPON, CHANGE_COUPON, serial});
}

static void announce_sold_out(struct call *call, shm_ref ref, struct grant_totals totals)
{
    struct coupon_record_copies copies;
    struct coupon_record record = coupon_record_fetch(call->view, ref, &copies);
    record.issued = record.definition.options.stock;
    record.held = MIN(MAX(totals.held, 0), record.issued);
    record.used = MIN(MAX(totals.used, 0), record.issued);
    writer_add(call, &coupon_sold_out, &record);
}

/*
 * In a promoted region, a move may have brought a shard grants whose claims the copies of their
 * source and of the catalog both lack. Such claims become that shard's, as its next order tells it.
 */
static struct ledger_row recount(struct state *state, const struct coupon *coupon,
                                 const struct ledger *ledger, const struct stock_report *report)
{
    GHashTable *recounted = sharding_of(state)->recounted;
    size_t first_key = (size_t)coupon->serial * SHARDS_MAX;
    g_hash_table_insert(recounted, GSIZE_TO_POINTER(first_key + (size_t)report->shard),
                        GSIZE_TO_POINTER((size_t)report->grants));
    int64_t grants = 0;
    for (size_t key = first_key; key < first_key + SHARDS_MAX; key++)
        grants += (int64_t)GPOINTER_TO_SIZE(g_hash_table_lookup(recounted, GSIZE_TO_POINTER(key)));
    int64_t missing = MIN(grants, COUPON_NUMBER_MAX) - ledger_sum(ledger).totals.issued;
    struct ledger_row row = ledger_row_of(ledger, report->shard);
    if (missing > 0) {
        row.own.issued += missing;
        row.lent = MIN(row.lent + missing, LENT_MAX);
        row.order++;
    }
    return row;
}

hotshelf_status lending_take_report(struct call *call, const void *data)
{
    const struct stock_report *report = data;
    struct state *state = &call->writer->state;
    shm_ref ref = coupon_find(call->view, call->root, report->coupon);
    const struct coupon *coupon = view_peek(call->view, ref);
    if (!ref || !coupon->escrow || escrow_of(&state->heap, coupon)->born != report->born)
        return HOTSHELF_OK;
    hotshelf_status status = HOTSHELF_OK;
    if (report->own_pause > coupon->pause) {
        sharding_of(state)->late_pauses++;
        status = writer_emit(
            call, HEAP_DELETE, &coupon_adjusted,
            &(struct coupon_adjusted){report->coupon, .stock = UNSET, .pause = report->own_pause});
    }
    struct ledger ledger = open_ledger(call, coupon, &coupon->options);
    bool had_stock = ledger_sum(&ledger).totals.issued < coupon->options.stock;
    struct ledger_row row = report->grants != UNSET
                                ? recount(state, coupon, &ledger, report)
                                : ledger_merge(ledger_row_of(&ledger, report->shard), &report->row);
    if (status || (status = store_row(call, coupon, &ledger, report->shard, row)))
        return status;
    if (row.need > 0) /* though no row has changed, a day may have ended, or a shard gone absent */
        note_coupon(state, coupon->serial);
    if (ledger.is_gathering)
        sharding_wake_stalled(state);
    ledger = open_ledger(call, coupon, &coupon->options);
    struct grant_totals totals = ledger_sum(&ledger).totals;
    if (had_stock && totals.issued >= coupon->options.stock)
        announce_sold_out(call, ref, totals);
    return HOTSHELF_OK;
}

int64_t lending_count_issued(struct call *call, const struct coupon *coupon)
{
    if (!coupon->escrow)
        return coupon->issued;
    struct ledger ledger = open_ledger(call, coupon, &coupon->options);
    int64_t reported = ledger_sum(&ledger).totals.issued;
    return MAX(reported, coupon->issued);
}

hotshelf_status lending_gather(struct call *call, const struct coupon *coupon,
                               const struct coupon_options *options)
{
    if (!coupon->escrow)
        return HOTSHELF_OK;
    struct state *state = &call->writer->state;
    GHashTable *gathering = sharding_of(state)->gathering;
    void *key = GUINT_TO_POINTER(coupon->serial);
    struct ledger ledger = open_ledger(call, coupon, options ? options : &coupon->options);
    struct ledger_sums sums = ledger_sum(&ledger);
    bool is_looser = options && options->stock >= coupon->options.stock &&
                     options->day_stock >= coupon->options.day_stock;
    if (sums.holding == 0 || is_looser || (options && sums.pool >= 0)) {
        /* An EXEC may yet stall for another coupon, and then needs this one as it is. */
        if (!call->writer->is_in_transaction && g_hash_table_remove(gathering, key))
            note_coupon(state, coupon->serial);
        return HOTSHELF_OK;
    }
    if (g_hash_table_insert(gathering, key,
                            GSIZE_TO_POINTER((size_t)call->writer->steady_ms + GATHERING_MS)))
        note_coupon(state, coupon->serial);
    REFUSE(call, HOTSHELF_TRYAGAIN,
           "shards have yet to hand back up to %" PRId64 " of coupon %s; one may be down",
           sums.holding, QUOTE(coupon_name(coupon)));
    return writer_stall(call, STALL_FOR_OTHER);
}

static gboolean end_if_due(void *serial, void *until_ms, void *context)
{
    struct writer *writer = context;
    bool is_due = (int64_t)GPOINTER_TO_SIZE(until_ms) <= writer->steady_ms;
    if (is_due)
        note_coupon(&writer->state, GPOINTER_TO_UINT(serial));
    return is_due;
}

void lending_end_gathering(struct call *call)
{
    g_hash_table_foreach_remove(sharding_of(&call->writer->state)->gathering, end_if_due,
                                call->writer);
}
