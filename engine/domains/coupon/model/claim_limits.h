/* The limits on a claim, which CLAIM enforces and PAGE foretells. */
#pragma once

#include "engine/domains/coupon/model/coupon_summary.h"
#include "engine/domains/coupon/model/grant.h"

/* How many of one coupon a user has had: in all, and on the day of the coupon's latest claim. */
struct claims {
    int64_t all, that_day;
};

/* Counts in an entry of that coupon's. */
static inline void limits_count(const struct card *card, const struct wallet_entry *entry,
                                struct claims *claims)
{
    if (entry->state == WALLET_TALLY) {
        const struct tally *tally = (const struct tally *)entry;
        claims->all += uint48_value(tally->claims);
        claims->that_day += tally->day == card->day ? uint48_value(tally->claims_that_day) : 0;
    } else {
        const struct grant *grant = (const struct grant *)entry;
        claims->all++;
        claims->that_day += uint48_value(grant->id) >= uint48_value(card->first_grant_that_day);
    }
}

/* Why nobody can claim the coupon now, or HOTSHELF_OK if it is live. */
static inline hotshelf_status limits_of_time(const struct card *card, int64_t now_ms)
{
    if (card->paused)
        return HOTSHELF_PAUSED;
    if (now_ms < uint48_value(card->start))
        return HOTSHELF_NOT_STARTED;
    return now_ms >= uint48_value(card->end) ? HOTSHELF_ENDED : HOTSHELF_OK;
}

/* A day that ends later than any can was begun before the engine's time was brought back. */
static inline bool limits_is_same_day(int64_t day_end_ms, int64_t now_ms)
{
    return now_ms < day_end_ms && day_end_ms - now_ms <= 2 * DAY_MS + DAY_MS / 12;
}

/* The first count that stops a user, or HOTSHELF_OK. */
static inline hotshelf_status limits_of_count(const struct card *card, struct claims claims,
                                              int64_t now_ms)
{
    bool same_day = limits_is_same_day(uint48_value(card->day_end), now_ms);
    if (claims.all >= uint48_value(card->per_user))
        return HOTSHELF_USER_LIMIT;
    if (same_day && claims.that_day >= uint48_value(card->per_day))
        return HOTSHELF_USER_DAY_LIMIT;
    if (card->left == 0)
        return HOTSHELF_SOLD_OUT;
    return same_day && card->day_sold_out ? HOTSHELF_DAY_SOLD_OUT : HOTSHELF_OK;
}

/* How many entries of a wallet have the same owner as one coupon, or like it have none. */
struct wallet_share {
    shm_ref coupon;
    uint32_t entries;
};

/* Fills in `entries`, in one pass. Only a wallet of WALLET_ENTRIES_MAX or more can need it. */
void limits_count_shares(struct view *view, shm_ref wallet, struct wallet_share *shares,
                         uint32_t count);

/* The last limit of all. */
static inline hotshelf_status limits_of_wallet(const struct wallet_share *share)
{
    return share->entries >= WALLET_ENTRIES_MAX ? HOTSHELF_TOO_LARGE : HOTSHELF_OK;
}

/* Refuses with one of those, in words. */
hotshelf_status limits_refuse(struct call *call, hotshelf_status limit, const struct coupon *coupon,
                              struct bytes user);

/* The word that stands for one in a list. */
static inline const char *limits_word(hotshelf_status limit)
{
    return limit ? hotshelf_status_word(limit) : "ok";
}
