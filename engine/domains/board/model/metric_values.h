/* A member's metrics as a formula takes them, and the score that they give. */
#pragma once

#include "engine/domains/board/model/board.h"

/* A member's metrics as a formula sees them: by position, and zero if never recorded. */
struct tally {
    uint32_t recorded;
    int64_t values[METRICS_MAX];
};

/* All but the windowed ones, which it leaves at zero. `sheet` is null for an absent member. */
void tally_of_sheet(struct tally *tally, const struct board *board, const struct metric *metrics,
                    const struct sheet *sheet);

/* The score, which may be SCORE_NULL. False, with the nearest, if it does not fit. */
static inline bool tally_score(const struct tally *tally, struct view *view,
                               const struct scoring *scoring, uint8_t scale, int64_t *score)
{
    struct formula_result result =
        formula_score(view_peek(view, scoring->formula), tally->values, scale);
    *score = result.score;
    if (!scoring->is_nullable)
        return result.fits;
    bool is_null = result.divided_by_zero || scoring->required & ~tally->recorded;
    *score = is_null ? SCORE_NULL : MIN(result.score, SCORE_NULL - 1);
    return is_null || (result.fits && result.score != SCORE_NULL);
}
