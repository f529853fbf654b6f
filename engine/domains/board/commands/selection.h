/* What a read selects: one period of a board, board-wide or within a group. Also its rows. */
#pragma once

#include "engine/domains/board/model/period.h"

struct selection {
    const struct board *board;
    const struct standings *standings;
    const struct tree *order;
    bool is_nullable; /* see struct scoring */
    struct board board_copy;
    struct standings standings_copy;
    struct group group_copy;
};

/* Finds the board that a request names first. */
hotshelf_status selection_open(struct call *call, struct selection *selection);

/* Then selects the period and the group. A null `data` means the current period, or no group. */
hotshelf_status selection_narrow(struct call *call, struct selection *selection, struct bytes label,
                                 struct bytes group);

/* Parses a period's label, however old. Refuses a malformed or future one. */
hotshelf_status selection_parse_label(struct call *call, const struct board *board,
                                      struct bytes label, int64_t *number);

/* The rank of a member with this key, and with `place` others ahead of it. */
uint32_t selection_rank(struct view *view, const struct selection *selection, int64_t key,
                        uint32_t place);

struct board_row {
    int64_t rank;
    struct bytes member;
    hotshelf_decimal score;
    bool is_nullable;
};

static inline void row_reply(struct reply *reply, const struct board_row *row)
{
    const hotshelf_value values[] = {
        reply_integer_value(row->rank),
        reply_text_value(row->member),
        {score_is_null(row->score.units, row->is_nullable) ? HOTSHELF_NULL : HOTSHELF_DECIMAL,
         {.decimal = {row->score.units, row->score.scale}}}};
    reply_record(reply, NULL, values, COUNT_OF(values), 0);
}

struct row_cursor {
    const struct selection *selection;
    struct ranking_cursor cursor;
    uint32_t place;
    struct board_row row; /* the one last given */
};

/* `first` counts from zero, and all the rows must exist. */
void row_cursor_open(struct row_cursor *rows, struct view *view, const struct selection *selection,
                     uint32_t first, uint32_t count);

ALWAYS_INLINE bool row_cursor_next(struct row_cursor *rows)
{
    const struct board *board = rows->selection->board;
    struct board_row *row = &rows->row;
    int64_t key;
    if (!ranking_next(&rows->cursor, &key, &row->member))
        return false;
    int64_t score = board_flip(board, key);
    if (row->rank == 0)
        row->rank = selection_rank(rows->cursor.view, rows->selection, key, rows->place);
    else if (board->ties != BOARD_TIES_SHARED || score != row->score.units)
        row->rank = rows->place + 1;
    row->score.units = score;
    rows->place++;
    return true;
}

/* Replies all the rows of a cursor that has just been opened. */
void rows_reply(struct reply *reply, struct row_cursor *rows);
