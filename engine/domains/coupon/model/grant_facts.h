/* The facts that issue a grant and change its state, which are also its events. */
#pragma once

#include "engine/domains/coupon/model/grant_reply.h"

struct coupon_claimed {
    struct bytes coupon, user, request_id;
    int64_t id, day, expires_ms;
    int64_t day_end_ms; /* with the first claim of a day */
    int64_t given;      /* 1 for GIVE, 0 for CLAIM; an old fact lacks it, and makes no event */
    shm_ref found_coupon, found_wallet; /* hints, which save `apply` two lookups */
};

/* The grant after the change, except that one which loses its order still names that. */
struct grant_changed {
    struct grant_record record;
    int64_t cause;
    const struct packed_list_place *place;
};

/* The grant that a claim makes. */
struct grant_record grant_record_claimed(const struct coupon_claimed *fact, int64_t time_ms);

extern const struct fact_type coupon_claimed, grant_changed;
