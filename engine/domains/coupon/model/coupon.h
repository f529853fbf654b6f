/* A coupon in the segment, and how one is found and freed. */
#pragma once

#include "engine/core/call.h"
#include "engine/core/state.h"
#include "engine/domains/coupon/model/coupon_constants.h"

#define COUPON_PERCENT_MAX 10000
#define COUPON_RETIRE_DAYS 90 /* after its END: see coupon_retirement.h */

enum coupon_on_refund { COUPON_RESTORE, COUPON_KEEP };
enum coupon_audience { COUPON_PUBLIC, COUPON_PUSH };
enum coupon_pause { COUPON_RUNNING, COUPON_CLAIMS_PAUSED, COUPON_ALL_PAUSED };

/* The numeric options of COUPON.DEFINE. Those that have no default may be UNSET. */
struct coupon_options {
    int64_t stock, per_user, per_day, day_stock;
    int64_t start_ms, end_ms, valid_ms, keep_ms;
    int64_t type, amount, percent, cap, min_spend;
    int64_t on_refund, priority;
    int64_t audience; /* UNSET in an old fact, which is public */
};

/* The calendar day of the latest claim. Its end is stored so that a reader needs no time zone. */
struct coupon_day {
    int64_t number, end_ms; /* zeros until the coupon has had a day */
    int64_t issued;
    int64_t first_grant; /* only for loading an old checkpoint, whose grants have no day */
};

/* How many grants are in each state, as stored: the sweep may not have caught up with time. */
struct coupon_counts {
    int64_t held, used;
    int64_t expired;        /* or ended unused in any other way */
    int64_t departed;       /* of the used and expired: those that are no longer in a wallet */
    int64_t uncounted;      /* of the departed: those that count towards no user's limits here.
                               Counts that come from another shard can take it below zero */
    int64_t of_unknown_end; /* of the expired: from COUPON.PUTCOUNT, which may yet call them used */
    int64_t counting_entries; /* in wallets: its claim counts and forgotten grants */
    int64_t last_ended_ms;
    int64_t end_given_ms; /* when the coupon was given the END that it has */
};

#define EXPIRY_GENERATIONS 8U /* they wrap around */
#define EXPIRY_CHANGES_MAX (EXPIRY_GENERATIONS - 1)

struct expiry_change {
    int64_t at_ms, expires_ms;
    int64_t departed_ms; /* the coupon's at that time: a grant that had ended by then is left out */
};

struct expiry_changes {
    struct expiry_change each[EXPIRY_CHANGES_MAX]; /* oldest first */
    int64_t rescan;                                /* the one that the latest has asked for */
};

_Static_assert(sizeof(struct expiry_changes) == 176, "shared layout");

/* See expiry_changes.h. */
struct coupon_expiry {
    shm_ref changes; /* zero while none is pending */
    uint8_t generation, pending;
    uint16_t unused;
};

/* Its name follows. */
struct coupon {
    struct coupon_options options;
    int64_t issued;
    struct coupon_day today;
    /* A grant that ended by this time has left its wallet, even if KEEP has been raised since. */
    int64_t departed_ms;
    uint32_t serial; /* never reused, unlike the name */
    shm_ref summary, counts, zone, data, owner, stack;
    shm_ref scope, staged_scope; /* see scope.h */
    shm_ref escrow;              /* on a shard: see escrow.h */
    struct coupon_expiry expiry;
    uint8_t pause;
    bool stock_is_set; /* by COUPON.STOCK */
    bool dropped;      /* the record stays while a wallet or a store still refers to it */
    bool retired;      /* it never issues a grant again, whatever the time */
};

/* The indexes of coupons, other than the hash index by name, which is in the root. */
struct coupon_lists {
    struct tree by_name;
    struct tree by_serial; /* dropped ones included */
    struct deadline_index ends;
    struct index stores;            /* of struct store: see scope.h */
    struct deadline_index staging;  /* coupons with a staged scope */
    struct deadline_index redating; /* those with expiry changes, by the rescan that each awaits */
    struct packed_lists blocks;     /* by user: see blocks.h */
    uint32_t last_serial;

    /* See wallet_sweep.h. The last two are the progress of a rescan, and are in no checkpoint. */
    uint32_t rescans_wanted, rescans_done;
    uint32_t rescan_number, rescan_cursor;
};

_Static_assert(sizeof(struct coupon) == 232 && sizeof(struct coupon_counts) == 72 &&
                   sizeof(struct coupon_lists) == 200,
               "shared layout");

static inline const struct coupon_lists *coupon_lists_of(const struct state *state)
{
    return heap_peek(&state->heap, state->root->coupon_lists);
}

static inline struct coupon_lists *coupon_edit_lists(struct state *state)
{
    return heap_edit(&state->heap, state->root->coupon_lists);
}

/* For the writer, whose pointers lead into the segment. */
static inline struct bytes coupon_name(const struct coupon *coupon)
{
    return text_at(coupon, sizeof *coupon);
}

/* The key in a tree by name. Its score is the first eight bytes, which settle most comparisons. */
static inline struct tree_key coupon_key(struct bytes name)
{
    uint64_t start = 0;
    bytes_copy(&start, (struct bytes){name.data, MIN(name.size, sizeof start)});
    return (struct tree_key){(int64_t)(__builtin_bswap64(start) ^ UINT64_C(1) << 63), .name = name};
}

/* A grant that was used or expired at this time or before has left its wallet. */
static inline int64_t coupon_departed_ms(const struct coupon *coupon, int64_t now_ms)
{
    return MAX(coupon->departed_ms, now_ms - coupon->options.keep_ms);
}

/* Whether a grant that leaves its wallet still has to count towards the limits. */
static inline bool coupon_needs_claim_counts(const struct coupon *coupon)
{
    return !coupon->dropped && !coupon->retired;
}

/* Counts claims on that day, which becomes the coupon's latest if it is another. */
static inline void coupon_count_on_day(struct coupon *coupon, int64_t day, int64_t day_end_ms,
                                       int64_t claims)
{
    if (coupon->today.end_ms == 0 || day != coupon->today.number)
        coupon->today = (struct coupon_day){day, day_end_ms};
    coupon->today.issued += claims;
}

/* Makes a day that has begun on another shard the latest, unless a later one has begun here. */
static inline void coupon_begin_day(struct coupon *coupon, int64_t day, int64_t day_end_ms)
{
    int64_t next = coupon->today.end_ms == 0 ? day : MIN(coupon->today.number + 1, INT32_MAX);
    if (day_end_ms > coupon->today.end_ms)
        coupon->today = (struct coupon_day){MAX(day, next), day_end_ms};
}

/* Whether a wallet may refer to it. */
static inline bool coupon_may_be_in_wallets(const struct coupon *coupon)
{
    return coupon->issued > 0 || coupon->escrow;
}

/* Zero if there is none, or it has been dropped. */
shm_ref coupon_find(struct view *view, const struct root *root, struct bytes name);

/* The tenant that owns a coupon. Its `data` is null if there is none. */
struct bytes coupon_fetch_owner(struct view *view, shm_ref ref, struct name_copy *copy);

bool coupon_is_of(struct view *view, shm_ref ref, struct bytes tenant);

/* Whether a reader may see a coupon. `tenant` is the one that it is confined to, or none. */
static inline bool coupon_is_visible(struct view *view, shm_ref ref, struct bytes tenant)
{
    return !tenant.data || coupon_is_of(view, ref, tenant);
}

/* Zero if there is none. One that has been dropped is found. */
shm_ref coupon_find_serial(struct state *state, uint32_t serial);

/*
 * A dropped coupon is freed in two stages: its name once no store indexes it, and its record once
 * no wallet refers to it, and no change of expiry is pending. Until then these do nothing.
 */
void coupon_free_name(struct state *state, shm_ref ref);
void coupon_free_if_unused(struct state *state, shm_ref ref);

/* For a fact that has only a coupon's name. */
struct coupon_named {
    struct bytes coupon;
};

/* A read in an attached process delays no other client, so it may be of any size. */
static inline bool coupon_read_is_limited(const struct call *call)
{
    return !call->view->concurrent || call->reply->pacer;
}
