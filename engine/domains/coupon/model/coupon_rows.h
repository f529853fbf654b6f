/*
 * Coupons, wallets and blocks as mirrors get them: see events/model/changes.h. To a mirror, all
 * that wallets have of a coupon leaves when that is dropped, however long the sweep takes.
 */
#pragma once

#include "engine/domains/coupon/model/grant_reply.h"
#include "engine/domains/events/model/changes.h"

/* For applying facts. These do nothing unless changes_are_wanted(). */
void coupon_note_change(struct state *state, shm_ref ref);
void coupon_note_scope(struct state *state, shm_ref ref);
void block_note_change(struct state *state, struct bytes user, int64_t until_ms, bool is_removed);

/* The rest need that to hold. */
void coupon_note_stock(struct state *state, shm_ref ref);
void coupon_note_report(struct state *state, shm_ref ref); /* which in a cluster takes its place */

/* For any entry of a wallet. The second comes before it is changed or removed. */
void wallet_note_change(struct state *state, struct bytes user, const struct wallet_entry *entry);
void wallet_note_removal(struct state *state, struct bytes user, const struct wallet_entry *entry);

/* For one of a grant's orders, if that has refunded it. */
void wallet_note_refund(struct state *state, struct bytes user, const struct grant *grant,
                        shm_ref order);

/* For an imported grant that is forgotten as it comes, of which only the record says how it ended.
 */
void wallet_note_passing(struct state *state, const struct grant *grant,
                         const struct grant_record *record);

void coupon_find_rows(struct row_scan *scan);
