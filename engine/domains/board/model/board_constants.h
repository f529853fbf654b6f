/* What code outside the domain needs to know of boards. */
#pragma once

#include <stdint.h>

#define SCORE_NULL INT64_MAX /* on a board whose scores may be null, it stands for no score */

/*
 * A board takes a meter for as long as it exists, if one is free. All other boards share meter 0,
 * which is not reported. So this bounds the series on the metrics page.
 */
#define BOARD_METERS 256

/* What the writer counts of a board's BOARD.RECORDs, in its own memory. */
struct board_meter {
    int64_t records, late;
    int64_t last_record_ms; /* zero if there has been none */
};
