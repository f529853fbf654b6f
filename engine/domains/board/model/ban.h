/* The members that BOARD.BAN keeps off a board. A record is only the name. */
#pragma once

#include "engine/domains/board/model/board.h"

static inline bool ban_applies(struct view *view, const struct board *board, struct bytes member)
{
    return board->banned.count > 0 && index_find(view, &board->banned, member);
}

/* It takes the member out of nothing: other facts do that. */
struct ban_changed {
    struct bytes board, member;
    int64_t is_banned;
    int64_t is_erased; /* 1 if mirrors must not get the name again */
};

extern const struct fact_type ban_changed;
