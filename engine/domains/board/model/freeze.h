/*
 * A frozen board's pinned rows. They are a copy, so they outlive their period. They form a ranking
 * whose key is the rank that each had when it was pinned, so those below a removed row move up.
 */
#pragma once

#include "engine/domains/board/model/board.h"

/* The owner's part of a record. */
struct pinned {
    int64_t score;
    uint8_t scale;
    bool is_nullable;
};

struct pinned frozen_score_of(struct view *view, const struct ranking *rows, shm_ref record);

bool frozen_has(struct view *view, const struct board *board, struct bytes member);

/* Either way, any rows that were pinned go: all of them, or only that of `member`. */
struct frozen_set {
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

extern const struct fact_type frozen_set, frozen_row_added;

void frozen_free_lazily(struct heap *heap, const struct board *board);
void frozen_check(struct audit *audit, const struct board *board);
