/*
 * Upgrades data from release 0.1.0, which has no null score. An ascending board that was
 * defined there needs one pass over every period that it keeps, closed ones too. The leader's task
 * emits an ordinary member_scored for each member whose score should be null, and then
 * null_upgrade_done.
 *
 * The pass's position is not logged: after a restart, or on another node, it begins again.
 */
#pragma once

#include "engine/domains/board/model/board.h"

/*
 * The pass's position. The cursor is valid for any index of the same names, so it survives the swap
 * that ends a re-ranking.
 */
struct null_upgrade {
    int64_t period;
    uint32_t cursor;
};

/* It has a struct board_fact. */
extern const struct fact_type null_upgrade_done;

/* For applying facts. */
void null_upgrade_schedule(struct state *state, const struct board *board);
void null_upgrade_discard(struct state *state, const struct board *board);

void null_upgrade_check(struct audit *audit, const struct board *board);
