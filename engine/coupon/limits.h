/* The limits on a claim, which CLAIM enforces and PAGE foretells. */
#pragma once

#include "engine/coupon/grant.h"

/* How many of one coupon a user has had: in all, and on the day of the coupon's latest claim. */
struct claims {
    int64_t all, that_day;
};

/* Counts in an entry of that coupon's. */
static inline void limits_count(struct view *view, const struct coupon *coupon,
                                const struct wallet_entry *entry, struct claims *claims)
{
    if (entry->state != WALLET_TALLY) {
        claims->all++;
        claims->that_day +=
            packed_value(((const struct grant *)entry)->id) >= coupon->today.first_grant;
        return;
    }
    const struct tally *tally = (const struct tally *)entry;
    int32_t copy;
    const int32_t *day = view_fetch_at(view, coupon->counts, offsetof(struct coupon_counts, day),
                                       sizeof copy, &copy);
    claims->all += packed_value(tally->claims);
    claims->that_day += tally->day == *day ? packed_value(tally->claims_that_day) : 0;
}

/* Why nobody can claim the coupon now, or HOTSHELF_OK if it is live. */
static inline hotshelf_status limits_of_time(const struct coupon *coupon, int64_t now_ms)
{
    if (coupon->pause != COUPON_RUNNING)
        return HOTSHELF_PAUSED;
    if (coupon->terms.start_ms != UNSET && now_ms < coupon->terms.start_ms)
        return HOTSHELF_NOT_STARTED;
    return now_ms >= coupon->terms.end_ms ? HOTSHELF_ENDED : HOTSHELF_OK;
}

/* The first count that stops a user, whose wallet has so many entries, or HOTSHELF_OK. */
static inline hotshelf_status limits_of_count(const struct coupon *coupon, struct claims claims,
                                              uint32_t entries, int64_t now_ms)
{
    const struct coupon_terms *terms = &coupon->terms;
    bool same_day = now_ms < coupon->today.end_ms;
    if (claims.all >= terms->per_user)
        return HOTSHELF_USER_LIMIT;
    if (same_day && claims.that_day >= terms->per_day)
        return HOTSHELF_USER_DAY_LIMIT;
    if (coupon->issued >= terms->stock)
        return HOTSHELF_SOLD_OUT;
    if (same_day && coupon->today.issued >= terms->day_stock)
        return HOTSHELF_DAY_SOLD_OUT;
    return entries >= WALLET_ENTRIES_MAX ? HOTSHELF_TOO_LARGE : HOTSHELF_OK;
}

/* Refuses with one of those, in words. */
hotshelf_status limits_refuse(struct call *call, hotshelf_status limit, const struct coupon *coupon,
                              struct bytes user);

/* The word that stands for one in a list. */
static inline const char *limits_word(hotshelf_status limit)
{
    return limit ? hotshelf_status_word(limit) : "ok";
}
