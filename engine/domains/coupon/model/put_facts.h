/* The facts that move grants, and counts of forgotten ones, in from elsewhere. Neither is an event.
 */
#pragma once

#include "engine/domains/coupon/model/grant_reply.h"

/* The present day, as a claim's fact has it. `number` is UNSET for claims of an earlier day. */
struct put_day {
    int64_t number, end_ms;
};

struct grant_put {
    struct grant_record record;
    struct bytes request_id;
    struct put_day day;
    int64_t is_new_id; /* it comes from the counter */
    int64_t is_imported;
    int64_t is_forgotten; /* it has ended so long ago that it never enters the wallet */
    shm_ref found_coupon, found_wallet; /* hints, as for a claim */
};

/* Adds claims whose grants have left their wallets: a user's or, with no name, nobody's. */
struct claims_put {
    struct bytes coupon, user;
    int64_t claims;
    struct put_day day;
    int64_t claims_that_day;
    int64_t used; /* of all that such facts have added, so many more are now known to be */
};

extern const struct fact_type grant_put, claims_put;
