#include "engine/domains/coupon/model/coupon_summary.h"

#include "engine/domains/coupon/model/scope.h"

static struct uint48 packed_limit(int64_t limit)
{
    return uint48_of(limit > UINT48_MAX ? UNSET : limit);
}

static bool is_filed_exactly(const struct heap *heap, const struct coupon *coupon)
{
    const struct coupon_scope *scope = heap_peek(heap, coupon->scope);
    return coupon->scope && !coupon->spare && !scope->may_be_void &&
           (scope->all_products || scope->products.count > 0);
}

void card_derive(const struct heap *heap, shm_ref ref, struct card *card)
{
    const struct coupon *coupon = heap_peek(heap, ref);
    const struct coupon_terms *terms = &coupon->terms;
    memset(card, 0, sizeof *card); /* spare bits too, so that cards can be compared */
    card->left = terms->stock - coupon->issued;
    card->is_percent = terms->percent != UNSET;
    card->worth = card->is_percent ? terms->percent : terms->amount;
    card->cap = terms->cap;
    card->min_spend = terms->min_spend;
    card->coupon = ref;
    card->data = coupon->data;
    card->priority = (int32_t)terms->priority;
    card->day = (int32_t)coupon->today.number;
    card->per_user = packed_limit(terms->per_user);
    card->per_day = packed_limit(terms->per_day);
    card->start = uint48_of(terms->start_ms == UNSET ? 0 : terms->start_ms);
    card->end = uint48_of(terms->end_ms);
    card->day_end = uint48_of(coupon->today.end_ms);
    card->first_grant_that_day = uint48_of(coupon->today.first_grant);
    card->type = (uint8_t)terms->type;
    card->paused = coupon->pause != COUPON_RUNNING;
    card->day_sold_out = coupon->today.issued >= terms->day_stock;
    card->filed_exactly = is_filed_exactly(heap, coupon);
    card->name_size = (uint16_t)coupon_name(coupon).size;
}

void card_refresh(struct heap *heap, shm_ref coupon)
{
    card_derive(heap, coupon,
                heap_edit(heap, ((const struct coupon *)heap_peek(heap, coupon))->card));
}
