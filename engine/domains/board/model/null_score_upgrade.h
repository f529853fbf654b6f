/*
 * Rescoring upgrades data from release 0.1.0, which has no null score. An ascending board that was
 * defined there needs one pass over every period that it keeps, closed ones too. The leader's task
 * emits an ordinary member_scored for each member whose score should be null, and then
 * rescore_done.
 *
 * The pass's position is not logged: after a restart, or on another node, it begins again.
 */
#pragma once

#include "engine/domains/board/model/board.h"

/*
 * The pass's position. The cursor is valid for any index of the same names, so it survives the swap
 * that ends a re-ranking.
 */
struct rescore {
    int64_t period;
    uint32_t cursor;
};

struct rescore_done {
    struct bytes board;
};

extern const struct fact_type rescore_done;

/* For applying facts. */
void rescore_schedule(struct state *state, const struct board *board);
void rescore_discard(struct state *state, const struct board *board);

void rescore_check(struct audit *audit, const struct board *board);
