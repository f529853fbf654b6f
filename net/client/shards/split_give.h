/* A COUPON.GIVE whose users are in several slots: one part for each shard, and one reply. */
#pragma once

#include "net/client/shards/routed_request.h"

/*
 * Answers it. No member may owe a reply. Once a part has run, the refusal of another part is the
 * status of that part's users, since a refusal of the whole would say that nothing has changed.
 */
void split_give_run(struct router *router, struct routed_request *request);
