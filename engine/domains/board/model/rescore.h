/*
 * Scores stored by 0.1.0, which has no null score. An ascending board that was defined there owes
 * a pass over every period that it keeps, closed ones too. The leader's task gives each member
 * whose score should be null an ordinary fact, and one last fact says that the pass is done.
 *
 * How far it has come is only a hint: after a restart, or on another node, it begins again.
 */
#pragma once

#include "engine/domains/board/model/board.h"

/* A scan of an index holds for any index of the same names, so a re-ranking cannot upset it. */
struct rescore {
    int64_t period;
    uint32_t cursor;
};

struct rescore_done {
    struct bytes board;
};

extern const struct fact_type rescore_done;

/* For those who apply facts. */
void rescore_owe(struct state *state, const struct board *board);
void rescore_discard(struct state *state, const struct board *board);

void rescore_check(struct audit *audit, const struct board *board);
