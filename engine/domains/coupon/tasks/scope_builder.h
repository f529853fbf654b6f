/* Changing scopes. A long one is filed, and later unfiled, in the background. */
#pragma once

#include "engine/domains/coupon/model/coupon.h"

/* Has the request wait until the coupon has no spare scope, and none on its way. */
hotshelf_status publish_await(struct call *call, const struct coupon *coupon);

/* Unfiles a coupon's spare now, unless that is long and may be left to the task. */
hotshelf_status publish_shed_if_short(struct call *call, struct bytes coupon);

extern const struct task publish_task;
