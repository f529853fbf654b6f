/* The limits on a claim, which COUPON.CLAIM enforces and COUPON.PAGE predicts. */
#pragma once

#include "engine/domains/coupon/model/coupon_summary.h"
#include "engine/domains/coupon/model/grant.h"

/* How many of one coupon a user has had: in all, and on the day of the coupon's latest claim. */
struct claims {
    int64_t all, that_day;
};

/* Adds a wallet entry of that coupon to `claims`. */
static inline void limits_count(const struct coupon_summary *summary,
                                const struct wallet_entry *entry, struct claims *claims)
{
    if (entry->state == WALLET_CLAIM_COUNTS) {
        const struct claim_counts *claim_counts = (const struct claim_counts *)entry;
        claims->all += uint48_value(claim_counts->claims);
        claims->that_day +=
            claim_counts->day == summary->day ? uint48_value(claim_counts->claims_that_day) : 0;
    } else {
        const struct grant *grant = (const struct grant *)entry;
        claims->all++;
        claims->that_day += grant_is_of_day(grant, summary->day, uint48_value(summary->day_end));
    }
}

/* Why nobody can claim the coupon now, or HOTSHELF_OK if it is live. */
static inline hotshelf_status limits_of_time(const struct coupon_summary *summary, int64_t now_ms)
{
    if (summary->paused)
        return HOTSHELF_PAUSED;
    if (now_ms < uint48_value(summary->start))
        return HOTSHELF_NOT_STARTED;
    return now_ms >= uint48_value(summary->end) ? HOTSHELF_ENDED : HOTSHELF_OK;
}

/*
 * No calendar day is longer than the bound here. A day that ends further off was begun before the
 * engine's time was set back, and counts as over.
 */
static inline bool limits_is_same_day(int64_t day_end_ms, int64_t now_ms)
{
    return now_ms < day_end_ms && day_end_ms - now_ms <= 2 * DAY_MS + DAY_MS / 12;
}

/* The first limit on counts that refuses this user, or HOTSHELF_OK. */
static inline hotshelf_status limits_of_count(const struct coupon_summary *summary,
                                              struct claims claims, int64_t now_ms)
{
    bool same_day = limits_is_same_day(uint48_value(summary->day_end), now_ms);
    if (claims.all >= uint48_value(summary->per_user))
        return HOTSHELF_USER_LIMIT;
    if (same_day && claims.that_day >= uint48_value(summary->per_day))
        return HOTSHELF_USER_DAY_LIMIT;
    if (summary->left == 0)
        return HOTSHELF_SOLD_OUT;
    return same_day && summary->day_sold_out ? HOTSHELF_DAY_SOLD_OUT : HOTSHELF_OK;
}

/* How many entries of a wallet have the same owner as one coupon, or like it have none. */
struct wallet_usage {
    shm_ref coupon;
    uint32_t entries;
    uint32_t next_owner; /* for limits_count_usages(): the next usage of an owner not seen yet */
};

/* Fills in `entries`, in one pass. Only a wallet of WALLET_ENTRIES_MAX or more can need it. */
void limits_count_usages(struct view *view, shm_ref wallet, struct wallet_usage *usages,
                         uint32_t count);

/* This limit is checked last. */
static inline hotshelf_status limits_of_wallet(const struct wallet_usage *usage)
{
    return usage->entries >= WALLET_ENTRIES_MAX ? HOTSHELF_TOO_LARGE : HOTSHELF_OK;
}

/* Refuses with a status that one of the above gave, or with BLOCKED, and a message for it. */
hotshelf_status limits_refuse(struct call *call, hotshelf_status limit, const struct coupon *coupon,
                              struct bytes user);

/* The `status` field of a row of PAGE or GIVE. */
static inline const char *limits_word(hotshelf_status limit)
{
    return limit ? hotshelf_status_word(limit) : "ok";
}
