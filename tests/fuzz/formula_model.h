/* A formula's value as docs/commands.md defines it, computed from the text with GMP alone. */
#pragma once

#include "engine/domains/board/definition/formula.h"

enum model_outcome {
    MODEL_FITS,
    MODEL_SCORE_TOO_LARGE, /* the score is the nearest that fits */
    MODEL_STEP_TOO_LARGE,  /* the score means nothing */
};

/* As formula_score(), with commas between the `names`. Aborts if `text` is no formula. */
enum model_outcome formula_model(struct bytes text, const char *names, const int64_t *metrics,
                                 uint8_t scale, int64_t *score, bool *divided_by_zero,
                                 struct formula_traits *traits);
