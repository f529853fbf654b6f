/* The facts by which the members of a board arrive from another shard. None is an event. */
#pragma once

#include "engine/domains/board/storage/board_records.h"

/* Takes the place of any member of that name, and leaves it with no rows in its windows. */
struct member_arrived {
    struct saved_member member;
    int64_t period, is_frozen;
    /* These open the period, if it has no record yet. Without a formula, it must have one. */
    struct bytes formula;
    int64_t ends_ms;
    struct bytes board;
};

struct window_row_arrived {
    struct bytes board, member;
    int64_t period;
    struct saved_window_row row;
};

/* The last has a struct period_frozen, and pins a whole period that has no members yet. */
extern const struct fact_type member_arrived, window_row_arrived, frozen_arrived;
