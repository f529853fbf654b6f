/* The facts that move grants, their refunds and counts in from elsewhere. None is an event. */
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
    int64_t is_forgotten;   /* it has ended so long ago that it never enters the wallet */
    int64_t is_end_unknown; /* 1 if it is that, and claims_put may yet call it used */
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

/* Adds an order to those that have refunded a grant. */
struct refund_put {
    struct bytes user, order;
    int64_t id, time_ms;
};

extern const struct fact_type grant_put, claims_put, refund_put;
