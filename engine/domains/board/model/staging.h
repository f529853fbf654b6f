/*
 * A period that is built aside, by BOARD.STAGE, to replace one of the board's at one instant. It is
 * in no tree, and no read looks at it. The facts about its members are the usual ones, with the
 * number PERIOD_STAGED.
 *
 * Its rows are numbered, so that one which was refused, or lost in a failover, stops the swap.
 */
#pragma once

#include "engine/domains/board/model/period.h"

/* The name that its loader gave it is stored after it. */
struct staging {
    struct period period; /* first, so that a reference serves for both */
    int64_t target;       /* the number of the period to be replaced */
    int64_t rows;         /* the last row's number */
    bool amends;
};

static inline const struct staging *staging_of(const struct view *view, const struct board *board)
{
    return board->staging ? view_peek(view, board->staging) : NULL;
}

static inline struct bytes staging_name(const struct staging *staging)
{
    return text_at(staging, sizeof *staging);
}

/* Whether a swap has to wait for background work on the board's periods. */
static inline bool staging_must_wait(const struct board *board)
{
    return board_has_shadow(board) || board->uncarried.first != UNSET;
}

/* It takes the place of any that the board had. */
struct staging_begun {
    struct bytes board, name, formula;
    int64_t target, ends_ms, amends;
};

/* It follows staging_begun, and each row. */
struct staging_advanced {
    struct bytes board;
    int64_t rows, expires_ms;
};

/* The last two have a struct board_fact. */
extern const struct fact_type staging_begun, staging_advanced, staging_swapped, staging_dropped;

/* For applying facts. It does nothing to a board that has none. */
void staging_discard(struct state *state, const struct board *board);

void staging_check(struct audit *audit, const struct board *board);
