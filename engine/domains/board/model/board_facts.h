/* The facts that define, tune and drop a board. */
#pragma once

#include "engine/domains/board/model/board.h"

/* Defines a board that is new or has no members. Its producers and any frozen rows stay. */
struct board_defined {
    struct bytes board;
    int64_t order, ties, scale;
    struct bytes metrics; /* names, with commas between */
    struct fact_numbers folds, windows_ms, steps_ms;
    struct settings_given settings;
    int64_t unit;
    struct bytes zone;
    struct period_span span;
    int64_t closed_through, forgotten_through;
    int64_t
        has_null_scores; /* 1, or UNSET in data from before null scores: see null_score_upgrade.h */
};

/* New settings, from the current period on. It also ends a re-ranking, by swapping that in. */
struct board_tuned {
    struct bytes board;
    struct settings_given settings;
    int64_t closed_through;
};

struct board_dropped {
    struct bytes board;
};

extern const struct fact_type board_defined, board_tuned, board_dropped;
