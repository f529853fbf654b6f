/*
 * Replaces a coupon's scope. The new one is built a name at a time as the staged scope, and then
 * swapped in, and the old one is removed a store at a time. See scope.h.
 */
#pragma once

#include "engine/domains/coupon/model/coupon.h"
#include "engine/tasks/task.h"

/* A scope to build, and how far that has come. The bytes of its names follow `names`. */
struct scope_progress {
    struct bytes coupon;
    bool all_products, begun, finished;
    uint32_t stores, count; /* of the names; the stores come first */
    uint32_t done;
    struct bytes names[];
};

/*
 * Builds a scope and swaps it in: at once if it is short or the request cannot wait, and otherwise
 * in the background, while the request waits. Takes over `progress`, which is from malloc().
 */
hotshelf_status scope_builder_start(struct call *call, const struct coupon *coupon,
                                    struct scope_progress *progress);

/* Whether a new scope for the coupon is being built in the background, or is queued for that. */
bool scope_builder_is_running(struct writer *writer, const struct coupon *coupon);

/* Makes the request wait until the coupon has no staged scope, and none is queued for it. */
hotshelf_status scope_builder_await(struct call *call, const struct coupon *coupon);

/* Removes a coupon's staged scope now, unless it is long and can be left to the task. */
hotshelf_status scope_builder_remove_if_short(struct call *call, struct bytes coupon);

extern const struct task scope_builder_task;
