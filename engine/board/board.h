/* A leaderboard in the segment, and the facts that change one. */
#pragma once

#include "engine/ranking.h"

#define BOARD_METRIC "score" /* the one metric, which is summed and is the score */

enum board_order { BOARD_DESCENDING, BOARD_ASCENDING };
enum board_ties { BOARD_TIES_FIRST, BOARD_TIES_MEMBER, BOARD_TIES_SHARED };

/* Its name follows. */
struct board {
    struct ranking ranking;
    uint8_t order, ties, scale;
    uint8_t unused[5];
};

_Static_assert(sizeof(struct board) == 48, "shared layout");

/* A member draws the next tie number whenever its score changes. */
static inline int64_t board_next_tie(const struct board *board)
{
    return (int64_t)board->ranking.order.highest_number + 1;
}

/* From a score to the ranking's key, in which the best is lowest, and back again. */
static inline int64_t board_flip(const struct board *board, int64_t score_or_key)
{
    return board->order == BOARD_DESCENDING ? ~score_or_key : score_or_key;
}

/* Null if there is none. */
const struct board *board_find(struct view *view, const struct root *root, struct bytes name,
                               struct board *copy);

void board_init(struct state *state);
void board_check(struct audit *audit, const struct root *root);

struct board_defined {
    struct bytes board;
    int64_t order, ties, scale;
};

struct board_scored {
    struct bytes board, member;
    int64_t score, tie;
};

extern const struct fact_type board_defined, board_scored;
extern const struct command board_define, board_record, board_top, board_rank, board_around;
