#include "engine/domains/coupon/model/coupon_summary.h"

#include "engine/domains/coupon/model/escrow.h"
#include "engine/domains/coupon/model/scope.h"

static struct uint48 packed_limit(int64_t limit)
{
    return uint48_of(limit > UINT48_MAX ? UNSET : limit);
}

static bool is_indexed_exactly(const struct heap *heap, const struct coupon *coupon)
{
    const struct coupon_scope *scope = heap_peek(heap, coupon->scope);
    return coupon->scope && !coupon->staged_scope && !scope->may_be_empty &&
           (scope->all_products || scope->products.count > 0);
}

/* Neither says sold out unless that is true of the whole cluster. */
static void add_other_shards(const struct escrow_state *escrow, const struct coupon *coupon,
                             struct coupon_summary *summary)
{
    int64_t left = coupon->options.stock - escrow->others.issued - escrow_spent(escrow, coupon);
    summary->left = MIN(MAX(left, 0), summary->left);
    if (escrow->others_day_end_ms == coupon->today.end_ms)
        summary->day_sold_out =
            coupon->today.issued + escrow->others_today >= coupon->options.day_stock;
}

static void derive_stock(const struct heap *heap, const struct coupon *coupon,
                         struct coupon_summary *summary)
{
    summary->left = coupon->options.stock - coupon->issued;
    summary->day = (int32_t)coupon->today.number;
    summary->day_end = uint48_of(coupon->today.end_ms);
    summary->day_sold_out = coupon->today.issued >= coupon->options.day_stock;
    if (coupon->escrow)
        add_other_shards(escrow_of(heap, coupon), coupon, summary);
}

void coupon_summary_derive(const struct heap *heap, shm_ref ref, struct coupon_summary *summary)
{
    const struct coupon *coupon = heap_peek(heap, ref);
    const struct coupon_options *options = &coupon->options;
    memset(summary, 0, sizeof *summary); /* padding too, so that summaries can be compared */
    derive_stock(heap, coupon, summary);
    summary->is_percent = options->percent != UNSET;
    summary->worth = summary->is_percent ? options->percent : options->amount;
    summary->cap = options->cap;
    summary->min_spend = options->min_spend;
    summary->coupon = ref;
    summary->data = coupon->data;
    summary->priority = (int32_t)options->priority;
    summary->per_user = packed_limit(options->per_user);
    summary->per_day = packed_limit(options->per_day);
    summary->start = uint48_of(options->start_ms == UNSET ? 0 : options->start_ms);
    summary->end = uint48_of(coupon->retired ? 0 : options->end_ms);
    summary->type = (uint8_t)options->type;
    summary->paused = coupon->pause != COUPON_RUNNING;
    summary->is_push = options->audience == COUPON_PUSH;
    summary->has_expiry_changes = coupon->expiry.pending > 0;
    summary->indexed_exactly = is_indexed_exactly(heap, coupon);
    summary->name_size = (uint16_t)coupon_name(coupon).size;
}

void coupon_summary_refresh(struct heap *heap, shm_ref coupon)
{
    coupon_summary_derive(
        heap, coupon, heap_edit(heap, ((const struct coupon *)heap_peek(heap, coupon))->summary));
}

void coupon_summary_refresh_stock(struct heap *heap, const struct coupon *coupon)
{
    derive_stock(heap, coupon, heap_edit(heap, coupon->summary));
}
