/*
 * Wallets in the segment. A wallet is one user's packed list of grants, oldest first. When a grant
 * leaves, it is added to the wallet's claim_counts entry for its coupon. Per-user limits are
 * counted from the grants and those entries, so they cannot disagree with the wallet. The entries
 * go once their coupon is retired or dropped.
 */
#pragma once

#include "engine/domains/coupon/model/coupon.h"
#include "engine/domains/coupon/model/coupon_constants.h"
#include "engine/values/uint48.h"

#define WALLET_ENTRIES_MAX 100000 /* of one owner's coupons */
#define GRANT_REFUNDS_MAX 1000
#define WALLET_CLAIM_COUNTS 4 /* in place of a grant's state */

/* The start of both a struct grant and a struct claim_counts. */
struct wallet_entry {
    uint16_t size;
    uint8_t state;
    uint8_t unused;
    shm_ref coupon;
};

struct grant {
    struct wallet_entry entry;
    shm_ref orders;
    struct uint48 id, claimed, expires;
    uint16_t request_size; /* the ID of the claim follows; zero if it had none */
};

/* The user's claims of one coupon whose grants have left the wallet. */
struct claim_counts {
    struct wallet_entry entry;
    int32_t day;
    struct uint48 claims, claims_that_day;
};

/*
 * An order that has held or used a grant. The grant points to the latest, and `before` leads on
 * through all earlier ones that refunded it, as those may not take it again. Its name follows.
 */
struct order {
    int64_t time_ms; /* when the hold lapses; otherwise, of the use, release or refund */
    shm_ref before;
    uint16_t refunds; /* of this order and those before it */
    bool refunded;
    uint8_t unused;
};

_Static_assert(sizeof(struct grant) == 32 && sizeof(struct claim_counts) == 24 &&
                   sizeof(struct order) == 16,
               "shared layout");

static inline struct bytes grant_request_id(const struct grant *grant)
{
    return text_at(grant, offsetof(struct grant, request_size));
}

/* The part of a grant that decides its state at any time. */
struct grant_life {
    int64_t state;
    int64_t expires_ms;
    int64_t order_ms; /* the latest order's time, or zero */
};

enum grant_cause {
    GRANT_HELD,
    GRANT_USED,
    GRANT_RELEASED,
    GRANT_REFUNDED,
    GRANT_EXPIRED,
    GRANT_RENEWED, /* which only moves the end of a hold, and is no event */
};

static inline struct grant_life grant_stored(struct view *view, const struct grant *grant)
{
    int64_t copy = 0;
    const int64_t *order_ms =
        grant->orders ? view_fetch(view, grant->orders, sizeof copy, &copy) : &copy;
    return (struct grant_life){grant->entry.state, uint48_value(grant->expires), *order_ms};
}

static inline bool grant_is_taken(const struct grant_life *life)
{
    return life->state == HOTSHELF_GRANT_HELD || life->state == HOTSHELF_GRANT_USED;
}

/* When it next changes by itself, or UNSET. */
static inline int64_t grant_due_ms(const struct grant_life *life)
{
    return life->state == HOTSHELF_GRANT_READY  ? life->expires_ms
           : life->state == HOTSHELF_GRANT_HELD ? life->order_ms
                                                : UNSET;
}

/*
 * Applies the change that is due at that time. A read does so to its own copy, and the writer emits
 * the result, so both follow one rule.
 */
static inline enum grant_cause grant_apply_due(struct grant_life *life)
{
    bool lapses = life->state == HOTSHELF_GRANT_HELD;
    life->state = lapses ? HOTSHELF_GRANT_READY : HOTSHELF_GRANT_EXPIRED;
    return lapses ? GRANT_RELEASED : GRANT_EXPIRED;
}

static inline struct grant_life grant_at(struct view *view, const struct grant *grant,
                                         int64_t now_ms)
{
    struct grant_life life = grant_stored(view, grant);
    while (grant_due_ms(&life) <= now_ms)
        grant_apply_due(&life);
    return life;
}

/* `grant` may also be claim counts, which are never ready. */
static inline bool grant_is_ready(struct view *view, const struct grant *grant, int64_t now_ms)
{
    return grant->entry.state <= HOTSHELF_GRANT_HELD &&
           grant_at(view, grant, now_ms).state == HOTSHELF_GRANT_READY;
}

/* When it was used or expired, or UNSET. If it was held past its expiry, that is the hold's end. */
static inline int64_t grant_ended_ms(const struct grant_life *life)
{
    return life->state == HOTSHELF_GRANT_USED      ? life->order_ms
           : life->state == HOTSHELF_GRANT_EXPIRED ? MAX(life->expires_ms, life->order_ms)
                                                   : UNSET;
}

static inline bool grant_has_left(const struct grant_life *life, const struct coupon *coupon,
                                  int64_t now_ms)
{
    return coupon->dropped || grant_ended_ms(life) <= coupon_departed_ms(coupon, now_ms);
}

/* For the writer: whether a grant that is still stored is also still in its wallet. */
static inline bool grant_is_in_wallet(const struct call *call, const struct grant *grant)
{
    struct grant_life life = grant_at(call->view, grant, call->now_ms);
    return !grant_has_left(&life, view_peek(call->view, grant->entry.coupon), call->now_ms);
}

/* Whether a claim of its coupon with this ID is a retry. `grant` may also be claim counts. */
static inline bool grant_is_repeated(const struct call *call, const struct grant *grant,
                                     struct bytes request_id)
{
    return grant->entry.state != WALLET_CLAIM_COUNTS &&
           bytes_equal(grant_request_id(grant), request_id) && grant_is_in_wallet(call, grant);
}

static inline bool wallet_entry_is_counts_of(const struct wallet_entry *entry, shm_ref coupon)
{
    return entry->state == WALLET_CLAIM_COUNTS && entry->coupon == coupon;
}

/* For the writer. Zero if the user has none. */
static inline shm_ref wallet_of(struct state *state, struct bytes user)
{
    return index_find(&state->heap.latest, &state->root->wallets.index, user);
}

/* When the sweep next has to change or remove an entry, or UNSET. */
int64_t wallet_entry_due_ms(struct heap *heap, const struct wallet_entry *entry);
