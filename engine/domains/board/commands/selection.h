/* What a read selects: one period of a board, board-wide or within a group. Also its rows. */
#pragma once

#include "engine/domains/board/model/period.h"

struct selection {
    const struct board *board; /* if what is frozen is selected, it has that one's definition */
    const struct standings *standings;
    const struct tree *order;
    shm_ref windows;
    bool is_nullable; /* see struct scoring */
    struct board board_copy;
    struct standings standings_copy;
    struct group group_copy;
};

/* Finds the board that a request names first. */
hotshelf_status selection_open(struct call *call, struct selection *selection);

/*
 * Then selects the period and the group. A null `label` means the period that is frozen whole, or
 * else the current one. A null `group` means all members.
 */
hotshelf_status selection_narrow(struct call *call, struct selection *selection, struct bytes label,
                                 struct bytes group);

/* The same for all members, whatever is frozen. */
hotshelf_status selection_narrow_live(struct call *call, struct selection *selection,
                                      struct bytes label);

/* Or selects a period's record, which may be zero. */
void selection_pick(struct view *view, struct selection *selection, shm_ref period);

/* What selection_pick_frozen() is to look for, unless it is the whole period of some number. */
#define FROZEN_ROWS UNSET
#define FROZEN_ANY_PERIOD PERIOD_STAGED

/* Or selects what is frozen, if that is as wanted. */
bool selection_pick_frozen(struct view *view, struct selection *selection, int64_t wanted);

/* Parses a period's label, however old. Refuses a malformed or future one. */
hotshelf_status selection_parse_label(struct call *call, const struct board *board,
                                      struct bytes label, int64_t *number);
hotshelf_status selection_require_kept(struct call *call, const struct board *board,
                                       int64_t number);

/* Replies the map of a selected member's metrics. */
void selection_reply_metrics(struct call *call, const struct selection *selection,
                             struct bytes member, const struct member_metrics *stored);

/* The rank of a member with this key, and with `place` others ahead of it. */
uint32_t selection_rank(struct view *view, const struct selection *selection, int64_t key,
                        uint32_t place);

static inline uint32_t selection_rank_of(struct view *view, const struct selection *selection,
                                         const struct ranking_member *member)
{
    uint32_t place = selection->board->ties == BOARD_TIES_SHARED
                         ? 0
                         : tree_rank(view, selection->order, &member->key, member->record);
    return selection_rank(view, selection, member->key.score, place);
}

static inline hotshelf_value score_value(int64_t score, uint8_t scale, bool is_nullable)
{
    return (hotshelf_value){score_is_null(score, is_nullable) ? HOTSHELF_NULL : HOTSHELF_DECIMAL,
                            {.decimal = {score, scale}}};
}

struct board_row {
    int64_t rank;
    struct bytes member;
    hotshelf_decimal score;
    bool is_nullable;
};

/* The caller replies `more` items after the three. */
ALWAYS_INLINE void row_reply(struct reply *reply, const struct board_row *row, size_t more)
{
    const hotshelf_value values[] = {
        reply_integer_value(row->rank),
        reply_text_value(row->member),
        score_value(row->score.units, row->score.scale, row->is_nullable),
    };
    reply_record(reply, NULL, values, COUNT_OF(values), more);
}

void row_reply_with_metrics(struct call *call, const struct selection *selection,
                            const struct board_row *row, shm_ref record);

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
