/* A coupon in the segment, and the facts that change one. */
#pragma once

#include "engine/core/state.h"

#define COUPON_NUMBER_MAX INT64_C(999999999999999999) /* for stock, limits and money */
#define COUPON_PERCENT_SCALE 2
#define COUPON_PERCENT_MAX 10000

enum coupon_on_refund { COUPON_RESTORE, COUPON_KEEP };
enum coupon_pause { COUPON_RUNNING, COUPON_CLAIMS_PAUSED, COUPON_ALL_PAUSED };

/* The numbers of a definition. Those that are optional may be UNSET. */
struct coupon_terms {
    int64_t stock, per_user, per_day, day_stock;
    int64_t start_ms, end_ms, valid_ms, keep_ms;
    int64_t type, amount, percent, cap, min_spend;
    int64_t on_refund, priority;
};

/* The calendar day of the latest claim. With its end at hand, a reader needs no time zone. */
struct coupon_day {
    int64_t number, end_ms;
    int64_t first_grant, issued;
};

/* What has become of the grants, as stored. */
struct coupon_counts {
    int64_t held, used, expired;
    int64_t departed; /* of the used and expired: those that are no longer in a wallet */
    int64_t tallies;
    int64_t last_ended_ms;
};

/* Its name follows. */
struct coupon {
    struct coupon_terms terms;
    int64_t issued;
    struct coupon_day today;
    /* A grant that ended by then has left its wallet, however much KEEP has been raised since. */
    int64_t departed_ms;
    uint32_t serial; /* tells it from any other coupon, past or future */
    shm_ref card, counts, zone, data, owner;
    shm_ref scope, spare; /* see scope.h */
    uint8_t pause;
    bool stock_is_set; /* by COUPON.STOCK */
    bool dropped;      /* the record stays while a wallet or a store still refers to it */
    uint8_t unused[5];
};

struct coupon_lists {
    struct tree by_name;
    struct tree by_serial; /* with those that are dropped */
    struct deadline_index ends;
    struct index stores;
    struct deadline_index unsettled; /* coupons with a spare scope */
    uint32_t last_serial;

    /* See sweep.h. The last two say how far a review has come, and are not stored. */
    uint32_t reviews_wanted, reviews_done;
    uint32_t review_number, review_cursor;
};

_Static_assert(sizeof(struct coupon) == 208 && sizeof(struct coupon_counts) == 48 &&
                   sizeof(struct coupon_lists) == 136,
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

/* Coupons and cards go by name. The score is its first eight bytes, which settle most searches. */
static inline struct tree_key coupon_key(struct bytes name)
{
    uint64_t start = 0;
    bytes_copy(&start, (struct bytes){name.data, MIN(name.size, sizeof start)});
    return (struct tree_key){(int64_t)(__builtin_bswap64(start) ^ UINT64_C(1) << 63), .name = name};
}

/* Grants that ended at this time or before are in no wallet. */
static inline int64_t coupon_departed_ms(const struct coupon *coupon, int64_t now_ms)
{
    return MAX(coupon->departed_ms, now_ms - coupon->terms.keep_ms);
}

/* Zero if there is none, or it has been dropped. */
shm_ref coupon_find(struct view *view, const struct root *root, struct bytes name);

/* None for a coupon that has no owner. */
struct bytes coupon_fetch_owner(struct view *view, shm_ref ref, struct name_copy *copy);

bool coupon_is_of(struct view *view, shm_ref ref, struct bytes tenant);

/* Whether a reader may see a coupon. `tenant` is the one that it is confined to, or none. */
static inline bool coupon_is_visible(struct view *view, shm_ref ref, struct bytes tenant)
{
    return !tenant.data || coupon_is_of(view, ref, tenant);
}

/* Zero if there is none. One that has been dropped is found. */
shm_ref coupon_find_serial(struct state *state, uint32_t serial);

/* Frees a dropped coupon's name once no store lists it, and its record once no wallet does. */
void coupon_free_name(struct state *state, shm_ref ref);
void coupon_free_if_unused(struct state *state, shm_ref ref);

/* For a fact that has only a coupon's name. */
struct coupon_named {
    struct bytes coupon;
};
