/* What the handlers of the coupon commands share. */
#pragma once

#include "engine/command/rights.h"
#include "engine/core/probe.h"
#include "engine/core/writer.h"
#include "engine/domains/coupon/commands/coupon_commands.h"
#include "engine/domains/coupon/model/coupon.h"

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

/* Refuses a total that is below what has been issued. */
hotshelf_status coupon_check_stock(struct call *call, const struct coupon *coupon, int64_t stock);

/* A read outside the server's thread delays no other client, so it may be of any size. */
static inline bool coupon_read_is_limited(const struct call *call)
{
    return !call->view->concurrent;
}

/* For a read that tries each of `count` things with each item of its list: limits the pairs. */
hotshelf_status coupon_check_pairs(struct call *call, size_t count, const char *things,
                                   const char *items, size_t most);

/* For a command whose first argument is the user. */
void wallet_probe(struct probe *probe, struct view *view, const struct root *root);
