/*
 * What BOARD.FREEZE pins. It is a copy, with its own part of the definition, so it outlives both
 * its period and a new definition. Each member has its metrics in the slots of their positions.
 *
 * - A whole period is that period's shadow (shadow.h), and is read as any period is.
 * - Top rows have as sort key the rank that each had when it was pinned, and their score in the
 *   slot after the metrics. The rank that is shown is counted afresh, so those below a removed row
 *   move up.
 */
#pragma once

#include "engine/domains/board/model/board.h"

struct frozen {
    struct standings standings;
    struct schema schema; /* without metrics, for rows that release 0.1.0 pinned */
    int64_t period;       /* UNSET for top rows */
    int64_t rows_period;  /* that top rows came from; UNSET for those that release 0.1.0 pinned */
    uint8_t order, ties, scale, unit;
    bool is_nullable;
};

_Static_assert(sizeof(struct frozen) == 120, "shared layout");

bool frozen_has(struct view *view, const struct board *board, struct bytes member);

/*
 * Thaws a board, or freezes it for top rows to be added, and drops whatever was pinned. With a
 * `member`, it drops only that member, and the board stays frozen.
 */
struct freeze_changed {
    struct bytes board;
    int64_t frozen;
    struct bytes member;
    struct bytes metrics; /* the names of those that the rows will have */
    int64_t period, unit; /* that the rows come from */
};

struct frozen_row_added {
    struct bytes board, member;
    int64_t rank, score, scale;
    int64_t is_nullable; /* 1 or UNSET: see struct scoring */
    struct fact_numbers values;
};

/* Begins to copy a whole period. */
struct freeze_begun {
    struct bytes board;
    int64_t period;
};

/* That copy is whole, and takes the place of whatever was pinned. */
struct period_frozen {
    struct bytes board, metrics;
    int64_t period, order, ties, scale, unit, is_nullable;
};

extern const struct fact_type freeze_changed, frozen_row_added, freeze_begun, period_frozen;
extern const struct fact_field period_frozen_fields[8];

/* For a checkpoint: one of the top rows, as the fact that made it. */
void frozen_describe_row(struct view *view, const struct board *board, shm_ref record,
                         struct frozen_row_added *row);

/* For loading: pins a whole period, as yet without members. Null if the record is not sound. */
struct frozen *frozen_begin_period(struct state *state, const struct period_frozen *record);

void frozen_free_lazily(struct heap *heap, const struct board *board);
void frozen_check(struct audit *audit, const struct board *board);
