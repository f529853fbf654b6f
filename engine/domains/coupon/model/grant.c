#include "engine/domains/coupon/model/grant.h"

int64_t wallet_entry_due_ms(struct heap *heap, const struct wallet_entry *entry)
{
    const struct coupon *coupon = heap_peek(heap, entry->coupon);
    if (entry->state == WALLET_CLAIM_COUNTS)
        return coupon_needs_claim_counts(coupon) ? UNSET : 0;
    struct grant_life life = grant_stored(&heap->latest, (const struct grant *)entry);
    int64_t ended_ms = grant_ended_ms(&life);
    if (ended_ms == UNSET)
        return grant_due_ms(&life);
    return coupon->dropped || ended_ms <= coupon->departed_ms ? 0
                                                              : ended_ms + coupon->options.keep_ms;
}
