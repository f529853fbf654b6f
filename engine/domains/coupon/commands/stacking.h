/* The rule that an order has at most one grant of the coupons that share a STACK. */
#pragma once

#include "engine/domains/coupon/commands/coupon_handlers.h"

/* A grant that a request names. */
struct named_grant {
    int64_t id;
    struct packed_list_place place; /* all zero if the wallet has no such grant */
};

/* Refuses unless the order may take those of the grants that are ready. All are in the wallet. */
hotshelf_status stacking_check(struct call *call, struct bytes user, struct bytes order,
                               const struct named_grant *named, size_t count);
