/*
 * The coupons that are not paused and have stock left. Once writes have been lost, some of that
 * stock may have been issued already. One that has ended counts too, as its END can be moved.
 */
#pragma once

#include "engine/core/state.h"
#include "engine/tasks/task.h"

struct open_stock {
    int64_t coupons, units;
};

/* The pacer may be null. */
struct open_stock open_stock_count(struct state *state, struct pacer *pacer);

/*
 * Pauses the claims of a few, from the serial `next` on, and moves that. Sets `is_done` after the
 * last. It refuses only for want of room, and may then be called again.
 */
hotshelf_status open_stock_pause_some(struct call *call, struct budget *budget, uint32_t *next,
                                      bool *is_done);
