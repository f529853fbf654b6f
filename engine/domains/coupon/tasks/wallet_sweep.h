/*
 * What time does to wallets: holds lapse, grants expire, and finished ones leave. The sweep visits
 * each wallet at its deadline, and stores those changes. Reads do not depend on it.
 *
 * Dropping or retiring a coupon, shortening its KEEP, or COUPON.EXPIRE leaves some wallets'
 * deadlines too late, and nothing leads from a coupon to its wallets. So each asks for a rescan:
 * one pass over all wallets that corrects their deadlines, and serves every such request made
 * before it began.
 */
#pragma once

#include "engine/domains/coupon/model/grant.h"
#include "engine/tasks/task.h"

/*
 * Emits the changes of expiry that a grant is behind, and its lapse or expiry if that is due by
 * `until_ms`. It never removes the grant.
 */
hotshelf_status sweep_catch_up(struct call *call, struct bytes user,
                               const struct packed_list_place *place, int64_t until_ms);

/* Only the lapse or expiry, for a caller that has made room with writer_step() or writer_emit(). */
void sweep_catch_up_in_step(struct call *call, struct bytes user,
                            const struct packed_list_place *place, int64_t until_ms);

extern const struct task wallet_sweep_task, wallet_rescan_task;

/* Drops a coupon's changes of expiry once every wallet has taken them in. */
extern const struct task expiry_settling_task;
