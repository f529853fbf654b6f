/* A frozen board's pinned rows. They are a copy, on a tape, so they outlive their period. */
#pragma once

#include "engine/board/board.h"

#define FROZEN_ROWS_MAX LIST_ITEMS_MAX

/* Replies up to `count` of them, after skipping `offset`. */
void frozen_reply(struct call *call, const struct board *board, int64_t offset, int64_t count);

/* Either way, any rows that were pinned go. */
struct frozen_set {
    struct bytes board;
    int64_t frozen;
};

struct frozen_row_added {
    struct bytes board, member;
    int64_t rank, score, scale;
};

/* A record of the tape, as the fact that made it, but for the board's name. */
struct frozen_row_added frozen_row(struct bytes record);

extern const struct fact_type frozen_set, frozen_row_added;

void frozen_scrap(struct heap *heap, const struct board *board);
void frozen_check(struct audit *audit, const struct board *board);
