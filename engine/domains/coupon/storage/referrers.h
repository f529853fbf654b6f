/*
 * Nothing leads from a coupon to the wallets that refer to it. So while defragmentation walks the
 * wallets, it notes here which of them refer to coupons that are to move. The notes are only hints:
 * a coupon moves if the wallets, as they are by then, have every reference that it counts.
 */
#pragma once

#include "engine/domains/coupon/model/grant.h"

/* A coupon's grants that are still in wallets, its forgotten ones, and its claim counts. */
uint64_t referrers_count(const struct heap *heap, shm_ref coupon);

/* Notes that a wallet refers to a coupon, if that is to move. Without memory the note is lost. */
void referrers_note(struct defrag_walk *walk, shm_ref coupon, shm_ref wallet);

struct referrers {
    uint32_t count;
    const shm_ref *links[DEFRAG_REFERRERS_MAX]; /* in wallets' entries */
};

/* False unless it has found them all. */
bool referrers_find(struct defrag_walk *walk, const struct root *root, shm_ref coupon,
                    struct referrers *referrers);
