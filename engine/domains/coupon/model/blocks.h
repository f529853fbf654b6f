/* Users who are barred from all coupons. Each has a packed list of one entry, due when that ends.
 */
#pragma once

#include "engine/domains/coupon/model/coupon.h"

struct block {
    uint16_t size;
    uint16_t unused[3];
    int64_t until_ms; /* or UNSET */
};

_Static_assert(sizeof(struct block) == 16, "shared layout");

/* Zero if the user has no block stored. One that is stored may be over. */
int64_t blocks_stored_until_ms(struct view *view, const struct packed_lists *blocks,
                               struct bytes user);

static inline bool blocks_bar(const struct call *call, struct bytes user)
{
    struct packed_lists copy;
    const struct packed_lists *blocks =
        view_fetch_at(call->view, call->root->coupon_lists, offsetof(struct coupon_lists, blocks),
                      sizeof copy, &copy);
    return blocks->index.count > 0 &&
           call->now_ms < blocks_stored_until_ms(call->view, blocks, user);
}

/* For the writer, and a user of whom blocks_bar() holds. */
hotshelf_status blocks_refuse(struct call *call, struct bytes user);

/* The struct of both facts. */
struct user_blocked {
    struct bytes user;
    int64_t until_ms;  /* only in user_blocked */
    int64_t is_erased; /* only in user_unblocked: 1 if mirrors must not get the name again */
};

extern const struct fact_type user_blocked, user_unblocked;
