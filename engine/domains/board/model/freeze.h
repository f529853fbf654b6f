/*
 * The rows that BOARD.FREEZE pins. They are a copy, so they outlive their period. They form a
 * ranking whose sort key is the rank that each had when it was pinned; the rank that is shown is
 * counted afresh, so those below a removed row move up.
 */
#pragma once

#include "engine/domains/board/model/board.h"

/* What a row's record holds besides its rank and name. */
struct frozen_score {
    int64_t score;
    uint8_t scale;
    bool is_nullable;
};

struct frozen_score frozen_score_of(struct view *view, const struct ranking *rows, shm_ref record);

bool frozen_has(struct view *view, const struct board *board, struct bytes member);

/*
 * Freezes or thaws a board, and drops any rows that were pinned. With a `member`, it drops only
 * that row, and the board stays frozen.
 */
struct freeze_changed {
    struct bytes board;
    int64_t frozen;
    struct bytes member;
};

struct frozen_row_added {
    struct bytes board, member;
    int64_t rank, score, scale;
    int64_t is_nullable; /* 1 or UNSET: see struct scoring */
};

/* For a checkpoint: a record of a board's frozen ranking, as the fact that made it. */
struct frozen_row_added frozen_row(struct view *view, const struct board *board, shm_ref record);

extern const struct fact_type freeze_changed, frozen_row_added;

void frozen_free_lazily(struct heap *heap, const struct board *board);
void frozen_check(struct audit *audit, const struct board *board);
