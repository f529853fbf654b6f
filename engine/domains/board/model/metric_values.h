/* A member's metrics as a formula takes them, and the score that they give. */
#pragma once

#include "engine/domains/board/model/board.h"

/* By position in the definition. One that was never recorded is zero. */
struct metric_values {
    uint32_t recorded; /* a bit for each metric */
    int64_t each[METRICS_MAX];
};

/* Leaves the windowed metrics at zero. `stored` is null for an absent member. */
void metric_values_from(struct metric_values *values, size_t count, const struct metric *metrics,
                        const struct member_metrics *stored);

/* The score may be SCORE_NULL. If it does not fit, it saturates and this is false. */
static inline bool metric_values_score(const struct metric_values *values, struct view *view,
                                       const struct scoring *scoring, uint8_t scale, int64_t *score)
{
    const struct formula *formula = view_peek(view, scoring->formula);
    struct formula_result result = formula_score(formula, values->each, scale);
    *score = result.score;
    if (!scoring->is_nullable)
        return result.fits;
    uint32_t missing = scoring->required & ~values->recorded;
    bool is_null = result.divided_by_zero ||
                   (missing && missing & formula_metrics_read(formula, values->each, scale));
    *score = is_null ? SCORE_NULL : MIN(result.score, SCORE_NULL - 1);
    return is_null || (result.fits && result.score != SCORE_NULL);
}
