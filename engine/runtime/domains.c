/* The lists of all domains: see core/domain.h. */
#include "engine/command/command.h"
#include "engine/core/domain.h"
#include "engine/domains/board/model/period.h"
#include "engine/domains/coupon/model/coupon_reply.h"
#include "engine/domains/coupon/model/grant_facts.h"
#include "engine/domains/events/model/changes.h"
#include "engine/domains/events/model/erasures.h"
#include "engine/domains/todo/model/todo_facts.h"

extern const struct domain clock_domain, todo_domain, board_domain, zset_domain, coupon_domain,
    events_domain, source_domain, shard_domain;

const struct domain *const state_domains[DOMAINS] = {
    &clock_domain,  &todo_domain,   &board_domain,  &zset_domain,
    &coupon_domain, &events_domain, &source_domain, &shard_domain,
};

extern const struct command_group clock_commands, todo_commands, board_commands, zset_commands,
    coupon_commands, events_commands, source_commands, shard_commands;

const struct command_group *const domain_commands[DOMAINS] = {
    &clock_commands,  &todo_commands,   &board_commands,  &zset_commands,
    &coupon_commands, &events_commands, &source_commands, &shard_commands,
};

const struct fact_type *const event_facts[] = {
    &todo_changed,   &period_closed,   &period_amended,
    &coupon_claimed, &coupon_sold_out, &grant_changed,
    &user_erased,    &row_changed,     NULL,
};
