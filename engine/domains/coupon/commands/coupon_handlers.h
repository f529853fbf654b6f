/* What the handlers of the coupon commands share. */
#pragma once

#include "engine/command/rights.h"
#include "engine/core/probe.h"
#include "engine/core/shard.h"
#include "engine/core/writer.h"
#include "engine/domains/coupon/commands/coupon_commands.h"
#include "engine/domains/coupon/model/claim_limits.h"

enum { COUPON }; /* the first parameter of those that name one */

#define COUPON_PARAM [COUPON] = {.name = "coupon", .type = PARAM_NAME, .help = "The coupon's name."}
#define COUPON_READ (COMMAND_READ | COMMAND_TIMED)
#define COUPON_LIMIT_HINT "only an attached process can run larger ones"

/* Finds the request's coupon, or refuses. With a `tenant`, only one of its own is found. */
hotshelf_status coupon_require(struct call *call, struct bytes tenant, shm_ref *ref);

/* Refuses unless the request's tenant, if it has one, may change the coupon. */
hotshelf_status coupon_check_owner(struct call *call, const struct coupon *coupon);

/* For a write: coupon_require(), then coupon_check_owner(). */
hotshelf_status coupon_require_own(struct call *call, const struct coupon **coupon);

/* Refuses a total stock that is below what has been issued. On shards, it may stall. */
hotshelf_status coupon_check_stock(struct call *call, const struct coupon *coupon,
                                   const struct coupon_options *options);

/* For a read that tries each of `count` things with each item of its list: limits the pairs. */
hotshelf_status coupon_check_pairs(struct call *call, size_t count, const char *things,
                                   const char *items, size_t most);

/* For a command whose first argument is the user. */
void wallet_probe(struct probe *probe, struct view *view, const struct root *root);

/* The column of a list of grants. */
extern const struct param coupon_grant_column[1];

/* As coupon_find_day(), when the coupon's latest day is over. */
hotshelf_status coupon_find_new_day(struct call *call, const struct coupon *coupon, int64_t *day,
                                    int64_t *day_end_ms);

/* The number of the present day, for a claim's fact. Its end is UNSET unless the day is new. */
static inline hotshelf_status coupon_find_day(struct call *call, const struct coupon *coupon,
                                              int64_t *day, int64_t *day_end_ms)
{
    *day = coupon->today.number;
    *day_end_ms = UNSET;
    return limits_is_same_day(coupon->today.end_ms, call->now_ms)
               ? HOTSHELF_OK
               : coupon_find_new_day(call, coupon, day, day_end_ms);
}

/* The same for claims made at that time, but `day` is UNSET if that was before the present day. */
hotshelf_status coupon_find_day_of(struct call *call, const struct coupon *coupon, int64_t time_ms,
                                   int64_t *day, int64_t *day_end_ms);

/* As coupon_next_id(), once the counter has passed GRANT_ID_RAISES_MAX. */
hotshelf_status coupon_next_high_id(struct call *call, shm_ref wallet, int64_t *id);

/* Each shard gives only the ids that leave its number when divided by SHARDS_MAX. */
static inline int64_t coupon_id_after(const struct call *call, int64_t id)
{
    const struct shard_state *shard = shard_of(&call->writer->state);
    return id + 1 + (shard ? (int64_t)((uint64_t)(shard->number - id - 1) % SHARDS_MAX) : 0);
}

/* The id for a new grant in that wallet, which may be zero. */
static inline hotshelf_status coupon_next_id(struct call *call, shm_ref wallet, int64_t *id)
{
    *id = coupon_id_after(call, call->root->last_grant);
    return *id <= GRANT_ID_RAISES_MAX ? HOTSHELF_OK : coupon_next_high_id(call, wallet, id);
}

/* Refuses a time from another system that lies in the future. `keyword` names it. */
hotshelf_status coupon_check_past(struct call *call, const char *keyword, int64_t time_ms);

/* The domain's part of USER.ERASE. */
hotshelf_status coupon_erase_user(struct call *call, struct bytes user);
