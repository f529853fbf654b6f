/* A shard's side of the escrow: see escrow.h. */
#pragma once

#include "engine/domains/coupon/model/escrow.h"

hotshelf_status borrowing_spend(struct call *call, const struct coupon *coupon, int64_t units,
                                int64_t more);

/*
 * Before so many units are issued, by a request that may go on to issue `more`. On a shard that
 * does not hold them, the request stalls while they are borrowed.
 */
static inline hotshelf_status
coupon_prepare_to_issue(struct call *call, const struct coupon *coupon, int64_t units, int64_t more)
{
    return call->root->shard ? borrowing_spend(call, coupon, units, more) : HOTSHELF_OK;
}

/* The same for claims from the past. A shard can hold no more than today's stock has room for. */
hotshelf_status coupon_prepare_to_import(struct call *call, const struct coupon *coupon,
                                         int64_t units);

hotshelf_status borrowing_take_order(struct call *call, const void *data);
void borrowing_put_report(struct call *call, const struct change *change, struct message *out);
