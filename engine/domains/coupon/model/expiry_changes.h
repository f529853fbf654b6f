/*
 * COUPON.EXPIRE gives all of a coupon's grants a new expiry in one fact, which touches no wallet.
 * It raises the coupon's generation, and notes the change. A grant has the generation up to which
 * it is stored, and a read applies any later changes to its own copy: see grant_at(). A rescan has
 * the sweep store them in every wallet, and only then are the notes dropped.
 */
#pragma once

#include "engine/domains/coupon/model/coupon.h"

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
