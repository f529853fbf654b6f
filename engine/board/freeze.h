/* A frozen board's pinned rows. They are a copy, on a tape, so they outlive their period. */
#pragma once

#include "engine/board/board.h"

#define FROZEN_ROWS_MAX LIST_ITEMS_MAX

/* Replies up to `count` of them, after skipping `offset`. */
void frozen_reply(struct call *call, const struct board *board, int64_t offset, int64_t count);

extern const struct fact_type frozen_set, frozen_row_added;

void frozen_scrap(struct heap *heap, const struct board *board);
void frozen_check(struct audit *audit, const struct board *board);
