/*
 * COUPON.EXPIRE gives all of a coupon's grants a new expiry in one fact, which touches no wallet.
 * It raises the coupon's generation, and notes the change. A grant has the generation up to which
 * it is stored, and a read applies any later changes to its own copy: see grant_at(). A rescan has
 * the sweep store them in every wallet, and only then are the notes dropped.
 */
#pragma once

#include "engine/domains/coupon/model/coupon.h"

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

/* For applying the fact and loading a checkpoint. False if too many are pending. */
bool expiry_changes_add(struct state *state, shm_ref ref, const struct expiry_change *change,
                        int64_t rescan);

struct expiry_changed {
    struct bytes coupon;
    struct expiry_change change;
};

/* No wallet needs the coupon's changes any more. It may have been dropped, and have no name. */
struct expiry_settled {
    int64_t serial;
};

extern const struct fact_type expiry_changed, expiry_settled;
