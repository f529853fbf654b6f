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

/* Finds the request's coupon, or refuses. With a `tenant`, only one of its own is found. */
hotshelf_status coupon_require(struct call *call, struct bytes tenant, shm_ref *ref);

/* Refuses unless the request's tenant, if it has one, may change the coupon. */
hotshelf_status coupon_check_owner(struct call *call, const struct coupon *coupon);

/* For a write: coupon_require(), then coupon_check_owner(). */
hotshelf_status coupon_require_own(struct call *call, const struct coupon **coupon);

/* Refuses a total that is below what has been issued. */
hotshelf_status coupon_check_stock(struct call *call, const struct coupon *coupon, int64_t stock);

/* For a command whose first argument is the user. */
void wallet_prefetch(struct probe *probe, struct view *view, const struct root *root);
