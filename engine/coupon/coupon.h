/* Coupons and wallets in the segment, and the facts that change them. */
#pragma once

#include "engine/state.h"
#include "shm/shelf.h"

#define COUPON_NUMBER_MAX INT64_C(999999999999999999) /* for stock, limits and money */
#define COUPON_PERCENT_SCALE 2
#define COUPON_PERCENT_MAX 10000
#define WALLET_ENTRIES_MAX 100000

enum coupon_type { COUPON_STORE, COUPON_SHIPPING, COUPON_REDPACKET, COUPON_PRODUCT };
enum coupon_on_refund { COUPON_RESTORE, COUPON_KEEP };

/* The numbers of a definition. Those that are optional may be UNSET. */
struct coupon_terms {
    int64_t stock, per_user, per_day, day_stock;
    int64_t start_ms, end_ms, valid_ms, keep_ms;
    int64_t type, amount, percent, cap, min_spend;
    int64_t on_refund, priority;
};

/* Its name follows. */
struct coupon {
    struct coupon_terms terms;
    int64_t issued;
    int64_t day, issued_that_day; /* the day of the latest claim */
    uint32_t serial;              /* tells it from any other coupon, past or future */
    shm_ref zone, data;
    uint32_t unused;
};

_Static_assert(sizeof(struct coupon) == 160, "shared layout");

/* A user's shelf holds that user's grants, oldest first, and a tally for each coupon claimed. */
enum wallet_entry_type { WALLET_GRANT, WALLET_TALLY };

struct wallet_entry {
    uint16_t size;
    uint8_t type;
    uint8_t unused;
};

struct grant {
    struct wallet_entry entry;
    shm_ref coupon;
    int64_t id;
    int64_t claimed_ms, expires_ms;
    /* The ID of the request follows as text, if it had one. */
};

struct tally {
    struct wallet_entry entry;
    uint32_t coupon_serial;
    uint32_t claims;
    uint32_t claims_that_day;
    int64_t day; /* of the latest claim */
};

_Static_assert(sizeof(struct grant) == 32 && sizeof(struct tally) == 24, "shared layout");

static inline struct bytes grant_request_id(const struct grant *grant)
{
    return grant->entry.size > sizeof *grant ? text_at(grant, sizeof *grant) : (struct bytes){0};
}

/* Walks on to the coupon's tally. Null if the user has never claimed it. */
const struct tally *wallet_find_tally(struct shelf_cursor *cursor, const struct coupon *coupon);

void coupon_init(struct state *state);
void coupon_check(struct audit *audit, const struct root *root);

struct coupon_defined {
    struct bytes coupon, zone, data;
    struct coupon_terms terms;
};

struct coupon_claimed {
    struct bytes coupon, user, request_id;
    int64_t id, day, expires_ms;
};

extern const struct fact_type coupon_defined, coupon_claimed;
