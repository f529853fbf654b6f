/* What a read is about: one period of a board, board-wide or within a group, and its rows. */
#pragma once

#include "engine/domains/board/model/period.h"

struct scope {
    const struct board *board;
    const struct standings *standings;
    const struct tree *order;
    bool is_nullable; /* see struct scoring */
    struct board board_copy;
    struct standings standings_copy;
    struct group group_copy;
};

/* Finds the board that a request names first. */
hotshelf_status scope_open(struct call *call, struct scope *scope);

/* Then the rest. A null `data` means the current period, or no group. */
hotshelf_status scope_narrow(struct call *call, struct scope *scope, struct bytes label,
                             struct bytes group);

/* Reads a period's label, which may be of any age. Refuses what is none of this board's. */
hotshelf_status scope_parse_label(struct call *call, const struct board *board, struct bytes label,
                                  int64_t *number);

/* The rank of a member with this key, and with `place` others ahead of it. */
uint32_t scope_rank(struct view *view, const struct scope *scope, int64_t key, uint32_t place);

struct row {
    int64_t rank;
    struct bytes member;
    hotshelf_decimal score;
    bool is_nullable;
};

void row_reply_null(struct reply *reply, int64_t rank, struct bytes member);

/* With every type a constant, the encoding of the usual row needs no tests. */
ALWAYS_INLINE void row_reply_scored(struct reply *reply, const struct row *row)
{
    const hotshelf_value values[] = {
        reply_integer_value(row->rank),
        reply_text_value(row->member),
        {HOTSHELF_DECIMAL, {.decimal = {row->score.units, row->score.scale}}}};
    reply_record(reply, NULL, values, COUNT_OF(values), 0);
}

ALWAYS_INLINE void row_reply(struct reply *reply, const struct row *row)
{
    if (score_is_null(row->score.units, row->is_nullable))
        row_reply_null(reply, row->rank, row->member);
    else
        row_reply_scored(reply, row);
}

struct rows {
    const struct scope *scope;
    struct ranking_cursor cursor;
    uint32_t place;
    struct row row; /* the one last given */
};

/* The places must exist. */
void rows_open(struct rows *rows, struct view *view, const struct scope *scope, uint32_t first,
               uint32_t count);

ALWAYS_INLINE bool rows_next(struct rows *rows)
{
    const struct board *board = rows->scope->board;
    struct row *row = &rows->row;
    int64_t key;
    if (!ranking_next(&rows->cursor, &key, &row->member))
        return false;
    int64_t score = board_flip(board, key);
    if (row->rank == 0)
        row->rank = scope_rank(rows->cursor.view, rows->scope, key, rows->place);
    else if (board->ties != BOARD_TIES_SHARED || score != row->score.units)
        row->rank = rows->place + 1;
    row->score.units = score;
    rows->place++;
    return true;
}
