/*
 * Wallets in the segment. A wallet is one user's packed list of grants, in order of arrival. That
 * means nothing to a client, and nor does the order of ids: a grant has its time and day of claim.
 *
 * When a grant leaves, it is added to the wallet's claim_counts entry for its coupon. Per-user
 * limits are counted from the grants and those entries, so they cannot disagree with the wallet.
 * The entries go once their coupon is retired or dropped.
 *
 * An imported grant instead stays as a forgotten one, until its coupon is dropped. No read shows
 * it, but its id and its ID keep the same import from storing it again.
 */
#pragma once

#include "engine/domains/coupon/model/coupon.h"
#include "engine/values/uint48.h"

#define WALLET_ENTRIES_MAX 100000 /* of one owner's coupons */
#define GRANT_REFUNDS_MAX 1000

/* In place of a grant's state. */
#define WALLET_FORGOTTEN 5
#define WALLET_CLAIM_COUNTS 6

/*
 * New ids come from a counter, which an imported id up to this one raises. A higher one must not,
 * or it could use the counter up. Beyond this, each new id is looked for in its wallet instead.
 */
#define GRANT_ID_RAISES_MAX (INT64_C(1) << 47)

/* The start of both a struct grant and a struct claim_counts. The bits are a grant's. */
struct wallet_entry {
    uint16_t size;
    uint8_t state;
    uint8_t generation : 3;  /* see expiry_changes.h; it means nothing once used or revoked */
    uint8_t padding : 3;     /* the bytes after the ID */
    uint8_t is_imported : 1; /* by a COUPON.PUT that gave an id or an ID */
    uint8_t is_touched : 1;  /* since then, by checkout or COUPON.EXPIRE */
    shm_ref coupon;
};

/* The ID of the claim follows, if it had one. */
struct grant {
    struct wallet_entry entry;
    int64_t id; /* UNSET is an id like any other */
    shm_ref orders;
    struct uint48 claimed, expires;
    struct uint48 ended; /* as in struct grant_life */
    uint16_t day;        /* see grant_is_of_day() */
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

_Static_assert(sizeof(struct grant) == 40 && sizeof(struct claim_counts) == 24 &&
                   sizeof(struct order) == 16,
               "shared layout");

/* Empty if it had none. The grant must lie in its wallet, or in a cursor. */
static inline struct bytes grant_request_id(const struct grant *grant)
{
    return (struct bytes){(const char *)(grant + 1),
                          grant->entry.size - sizeof *grant - grant->entry.padding};
}

/* For a grant that has just been added, with room for the ID. */
static inline void grant_store_request_id(struct grant *grant, struct bytes request_id)
{
    grant->entry.padding = -request_id.size & 7;
    bytes_copy(grant + 1, request_id);
}

/*
 * Whether it was claimed on its coupon's latest day. The time alone would not do: once the clock
 * has been set back, a date can come twice, each time with its own allowance and its own number. A
 * grant has the low bits of that number or, if it came after its day was over, of an earlier one.
 */
static inline bool grant_is_of_day(const struct grant *grant, int64_t day, int64_t day_end_ms)
{
    return grant->day == (uint16_t)day && day_end_ms - uint48_value(grant->claimed) < 7 * DAY_MS;
}

static inline bool grant_is_of_latest_day(const struct grant *grant, const struct coupon *coupon)
{
    return grant_is_of_day(grant, coupon->today.number, coupon->today.end_ms);
}

static inline void grant_set_day(struct grant *grant, const struct coupon *coupon, bool is_latest)
{
    grant->day = (uint16_t)(coupon->today.number - !is_latest);
}

/* The order of a wallet: by time of claim, and within a millisecond by id. */
static inline int grant_compare(const struct grant *a, const struct grant *b)
{
    int64_t a_ms = uint48_value(a->claimed);
    int64_t b_ms = uint48_value(b->claimed);
    return a_ms != b_ms ? (a_ms > b_ms) - (a_ms < b_ms) : (a->id > b->id) - (a->id < b->id);
}

/* The part of a grant that decides its state at any time. */
struct grant_life {
    int64_t state;
    int64_t expires_ms;
    int64_t order_ms; /* the latest order's time, or zero */
    int64_t ended_ms; /* if it was revoked, or expired at another time than those; else UNSET */
};

/* These are stored. */
enum grant_cause {
    GRANT_HELD,
    GRANT_USED,
    GRANT_RELEASED,
    GRANT_REFUNDED,
    GRANT_EXPIRED,
    GRANT_RENEWED, /* which only moves the end of a hold, and is no event */
    GRANT_REVOKED,
    GRANT_REDATED,  /* by the next change of expiry; no event */
    GRANT_RECALLED, /* the same, where that makes a ready grant expire */
    GRANT_UPDATED,  /* by COUPON.PUT; no event */
};

static inline struct grant_life grant_stored(struct view *view, const struct grant *grant)
{
    int64_t copy = 0;
    const int64_t *order_ms =
        grant->orders ? view_fetch(view, grant->orders, sizeof copy, &copy) : &copy;
    return (struct grant_life){grant->entry.state, uint48_value(grant->expires), *order_ms,
                               uint48_value(grant->ended)};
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

static inline struct grant_life grant_advance(struct grant_life life, int64_t now_ms)
{
    while (grant_due_ms(&life) <= now_ms)
        grant_apply_due(&life);
    return life;
}

/*
 * When it was used, expired or revoked, or UNSET. If it was held past its expiry, that is the
 * hold's end.
 */
static inline int64_t grant_ended_ms(const struct grant_life *life)
{
    return life->state <= HOTSHELF_GRANT_HELD   ? UNSET
           : life->state == HOTSHELF_GRANT_USED ? life->order_ms
           : life->ended_ms != UNSET            ? life->ended_ms
                                                : MAX(life->expires_ms, life->order_ms);
}

static inline bool grant_follows_expiry(int64_t state)
{
    return state <= HOTSHELF_GRANT_HELD || state == HOTSHELF_GRANT_EXPIRED;
}

/* How many of its coupon's changes of expiry an entry has yet to take in. */
static inline uint32_t grant_changes_behind(const struct wallet_entry *entry,
                                            const struct coupon_expiry *expiry)
{
    return grant_follows_expiry(entry->state)
               ? (uint32_t)(expiry->generation - entry->generation) % EXPIRY_GENERATIONS
               : 0;
}

/* As grant_apply_due(), for a change of expiry. Nothing may be due by the change's own time. */
enum grant_cause grant_apply_change(struct grant_life *life, const struct expiry_change *change);

/* The stored life, after any changes of expiry that it is behind. */
struct grant_life grant_with_changes(struct view *view, const struct grant *grant);

/* `grant` is neither forgotten nor claim counts. */
static inline struct grant_life grant_at(struct view *view, const struct grant *grant,
                                         int64_t now_ms)
{
    return grant_advance(grant_with_changes(view, grant), now_ms);
}

/* `grant` may be any entry. A caller who knows that no change is pending saves a fetch. */
static inline bool grant_is_ready(struct view *view, const struct grant *grant, int64_t now_ms,
                                  bool may_be_behind)
{
    if (may_be_behind)
        return grant_follows_expiry(grant->entry.state) &&
               grant_at(view, grant, now_ms).state == HOTSHELF_GRANT_READY;
    if (grant->entry.state == HOTSHELF_GRANT_READY)
        return now_ms < uint48_value(grant->expires);
    return grant->entry.state == HOTSHELF_GRANT_HELD &&
           grant_advance(grant_stored(view, grant), now_ms).state == HOTSHELF_GRANT_READY;
}

/* For a grant that is held or used. It is empty if an import did not say which order used it. */
static inline struct bytes grant_fetch_order(struct view *view, const struct grant *grant,
                                             struct name_copy *copy)
{
    return text_fetch_name(view, grant->orders, sizeof(struct order), copy);
}

static inline bool grant_has_left(const struct grant_life *life, const struct coupon *coupon,
                                  int64_t now_ms)
{
    return coupon->dropped || grant_ended_ms(life) <= coupon_departed_ms(coupon, now_ms);
}

/* For the writer: whether a grant that is still stored is also still in its wallet. */
static inline bool grant_is_in_wallet(const struct call *call, const struct grant *grant)
{
    if (grant->entry.state >= WALLET_FORGOTTEN)
        return false;
    struct grant_life life = grant_at(call->view, grant, call->now_ms);
    return !grant_has_left(&life, view_peek(call->view, grant->entry.coupon), call->now_ms);
}

/*
 * Whether a claim of its coupon with this ID is a retry. `grant` may be any entry. To an import, an
 * imported grant is one even after it has left.
 */
static inline bool grant_is_repeated(const struct call *call, const struct grant *grant,
                                     struct bytes request_id, bool is_import)
{
    return grant->entry.state != WALLET_CLAIM_COUNTS &&
           bytes_equal(grant_request_id(grant), request_id) &&
           ((is_import && grant->entry.is_imported) || grant_is_in_wallet(call, grant));
}

static inline bool wallet_entry_has_id(const struct wallet_entry *entry, int64_t id)
{
    return entry->state != WALLET_CLAIM_COUNTS && ((const struct grant *)entry)->id == id;
}

static inline bool wallet_entry_is_counts_of(const struct wallet_entry *entry, shm_ref coupon)
{
    return entry->state == WALLET_CLAIM_COUNTS && entry->coupon == coupon;
}

/* Adds claims, of which some were on the coupon's latest day. The entry may be new, and zeroed. */
static inline void claim_counts_add(struct claim_counts *counts, shm_ref ref,
                                    const struct coupon *coupon, int64_t claims, int64_t that_day)
{
    if (counts->day == coupon->today.number)
        that_day += uint48_value(counts->claims_that_day);
    counts->entry.state = WALLET_CLAIM_COUNTS;
    counts->entry.coupon = ref;
    counts->day = (int32_t)coupon->today.number;
    counts->claims = uint48_of(uint48_value(counts->claims) + claims);
    counts->claims_that_day = uint48_of(that_day);
}

/* For the writer. Zero if the user has none. */
static inline shm_ref wallet_of(struct state *state, struct bytes user)
{
    return index_find(&state->heap.latest, &state->root->wallets.index, user);
}

/* When the sweep next has to change or remove an entry, or UNSET. */
int64_t wallet_entry_due_ms(struct heap *heap, const struct wallet_entry *entry);

/* Adds `change` to the count of a state. */
static inline void grant_count_state(struct coupon_counts *counts, int64_t state, int change)
{
    counts->held += state == HOTSHELF_GRANT_HELD ? change : 0;
    counts->used += state == HOTSHELF_GRANT_USED ? change : 0;
    counts->expired += state >= HOTSHELF_GRANT_EXPIRED ? change : 0;
}

/* Sorts items that each begin with a struct grant into a wallet's order. */
void grant_sort(void *items, size_t count, size_t size, struct reply *reply);
