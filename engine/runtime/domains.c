/* The list of all domains. */
#include "engine/core/domain.h"

extern const struct domain clock_domain, todo_domain, board_domain, zset_domain, coupon_domain,
    events_domain;

const struct domain *const state_domains[DOMAINS] = {
    &clock_domain, &todo_domain, &board_domain, &zset_domain, &coupon_domain, &events_domain,
};
