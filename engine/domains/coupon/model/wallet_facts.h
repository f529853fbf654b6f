/* The facts with which background work tidies wallets. None of them is an event. */
#pragma once

#include "engine/domains/coupon/model/grant.h"

/* Takes a grant out or, with no id, the first tally of a dropped coupon. */
struct wallet_pruned {
    struct bytes user;
    int64_t id;
    struct packed_list_cursor *cursor; /* which stands on it, and can go on */
    struct packed_list_place
        *tally; /* the last that was used, if it lies before the cursor; or zeros */
};

/* Nothing of this user's is due before `next_ms`. */
struct wallet_swept {
    struct bytes user;
    int64_t next_ms;
};

struct wallets_reviewed {
    int64_t number;
};

extern const struct fact_type wallet_pruned, wallet_swept, wallets_reviewed;
