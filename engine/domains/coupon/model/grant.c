#include "engine/domains/coupon/model/grant.h"

#include <stdlib.h>

enum grant_cause grant_apply_change(struct grant_life *life, const struct expiry_change *change)
{
    int64_t ended_ms = grant_ended_ms(life);
    if (ended_ms <= change->departed_ms)
        return GRANT_REDATED;
    life->expires_ms = change->expires_ms;
    if (life->state == HOTSHELF_GRANT_HELD)
        return GRANT_REDATED;
    bool is_over = change->expires_ms <= change->at_ms;
    bool is_recalled = is_over && life->state == HOTSHELF_GRANT_READY;
    life->state = is_over ? HOTSHELF_GRANT_EXPIRED : HOTSHELF_GRANT_READY;
    life->ended_ms = is_recalled ? change->at_ms : is_over ? ended_ms : UNSET;
    return is_recalled ? GRANT_RECALLED : GRANT_REDATED;
}

struct grant_life grant_with_changes(struct view *view, const struct grant *grant)
{
    struct grant_life life = grant_stored(view, grant);
    if (!grant_follows_expiry(life.state))
        return life;
    struct coupon_expiry expiry_copy;
    const struct coupon_expiry *expiry =
        view_fetch_at(view, grant->entry.coupon, offsetof(struct coupon, expiry),
                      sizeof expiry_copy, &expiry_copy);
    uint32_t behind = MIN(grant_changes_behind(&grant->entry, expiry), expiry->pending);
    if (behind == 0)
        return life;
    struct expiry_changes copy;
    const struct expiry_changes *changes = view_fetch(view, expiry->changes, sizeof copy, &copy);
    for (uint32_t i = expiry->pending - behind; i < expiry->pending; i++) {
        life = grant_advance(life, changes->each[i].at_ms);
        grant_apply_change(&life, &changes->each[i]);
    }
    return life;
}

int64_t wallet_entry_due_ms(struct heap *heap, const struct wallet_entry *entry)
{
    const struct coupon *coupon = heap_peek(heap, entry->coupon);
    if (entry->state == WALLET_CLAIM_COUNTS)
        return coupon_needs_claim_counts(coupon) ? UNSET : 0;
    if (entry->state == WALLET_FORGOTTEN)
        return coupon->dropped ? 0 : UNSET;
    if (coupon->expiry.pending && grant_changes_behind(entry, &coupon->expiry))
        return 0;
    struct grant_life life = grant_stored(&heap->latest, (const struct grant *)entry);
    int64_t ended_ms = grant_ended_ms(&life);
    if (ended_ms == UNSET)
        return grant_due_ms(&life);
    return coupon->dropped || ended_ms <= coupon->departed_ms ? 0
                                                              : ended_ms + coupon->options.keep_ms;
}

struct sorting {
    struct reply *reply;
    size_t comparisons;
};

static int compare_paced(const void *a, const void *b, void *context)
{
    struct sorting *sorting = context;
    reply_pace(sorting->reply, sorting->comparisons++);
    return grant_compare(a, b);
}

/* Unless grants were imported, or the clock was set back, they are in order already. */
void grant_sort(void *items, size_t count, size_t size, struct reply *reply)
{
    const char *item = items;
    size_t sorted = 1;
    for (; sorted < count && grant_compare((const void *)item, (const void *)(item + size)) <= 0;
         item += size)
        sorted++;
    if (sorted < count)
        qsort_r(items, count, size, compare_paced, &(struct sorting){reply});
}
