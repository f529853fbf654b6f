/* Changing scopes. A long one is filed, and later unfiled, in the background. */
#pragma once

#include "engine/domains/coupon/model/coupon.h"
#include "engine/tasks/task.h"

/* A scope to publish. Its text follows the names. */
struct publish_progress {
    struct bytes coupon;
    bool all_products, begun, finished;
    uint32_t stores, count; /* of the names; the stores come first */
    uint32_t done;
    struct bytes names[];
};

/*
 * Builds a scope and swaps it in: at once if it is short or the request cannot wait, and otherwise
 * in the background, while the request waits for the future. Takes over `progress`, which is from
 * malloc().
 */
hotshelf_status scope_builder_start(struct call *call, const struct coupon *coupon,
                                    struct publish_progress *progress);

/* Whether a new scope for the coupon is being built in the background, or is queued for that. */
bool scope_builder_is_running(struct writer *writer, const struct coupon *coupon);

/* Has the request wait until the coupon has no spare scope, and none on its way. */
hotshelf_status publish_await(struct call *call, const struct coupon *coupon);

/* Unfiles a coupon's spare now, unless that is long and may be left to the task. */
hotshelf_status publish_shed_if_short(struct call *call, struct bytes coupon);

extern const struct task publish_task;
