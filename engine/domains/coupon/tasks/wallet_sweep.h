/*
 * What time does to wallets: holds lapse, grants expire, and finished ones leave.
 *
 * A wallet's deadline says when. Dropping a coupon or shortening its KEEP makes some deadlines
 * late, and nothing leads from a coupon to its wallets. So either asks for a review: one pass over
 * all the wallets, which serves every request made before it began. Reads do not depend on it.
 */
#pragma once

#include "engine/domains/coupon/model/grant.h"
#include "engine/tasks/task.h"

/* Emits what is due to happen to a grant by `until_ms`, short of its leaving. */
hotshelf_status sweep_catch_up(struct call *call, struct bytes user,
                               const struct packed_list_place *place, int64_t until_ms);

/* The same, within a step that has begun. */
void sweep_pass(struct call *call, struct bytes user, const struct packed_list_place *place,
                int64_t until_ms);

extern const struct task sweep_task, sweep_review_task;
