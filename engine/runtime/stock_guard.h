/*
 * A remote follower may lack any number of claims. So when it comes to lead, it pauses every coupon
 * that has stock left before it admits a write: a slice at a time, ahead of its skip of ids.
 * A shard also hands back all that it has been lent.
 *
 * Until the last is paused, each batch has BATCH_OWES_PAUSE. Whichever node leads on from such a
 * batch, after a crash, a failover or a restore, goes through all the coupons again.
 */
#pragma once

#include "engine/tasks/task.h"

struct engine;

/* Before id_skip_lead(). */
void stock_guard_lead(struct engine *engine);

/* The leader's history takes the place of this node's, and what it owed. */
void stock_guard_follow(struct engine *engine);

/* A task's step, while the pause is owed. */
hotshelf_status stock_guard_step(struct call *call, struct budget *budget);
