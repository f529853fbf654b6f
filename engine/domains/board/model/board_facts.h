/* The facts that define, tune and drop a board. */
#pragma once

#include "engine/domains/board/model/board.h"

/* Defines a board that is new or has no members. Its producers, bans and frozen rows stay. */
struct board_defined {
    struct bytes board;
    int64_t order, ties, scale;
    struct schema_given schema;
    struct settings_given settings;
    int64_t unit;
    struct period_span span;
    int64_t closed_through, forgotten_through;
    /* 1, or UNSET in data from before null scores: see null_score_upgrade.h */
    int64_t has_null_scores;
    int64_t shift_ms; /* UNSET is zero */
};

/*
 * New settings, from the current period on, and with a schema any further metrics. It also ends a
 * re-ranking, by swapping that in.
 */
struct board_tuned {
    struct bytes board;
    struct settings_given settings;
    int64_t closed_through;
    struct schema_given schema;
};

/* The last has a struct board_fact. */
extern const struct fact_type board_defined, board_tuned, board_dropped;
