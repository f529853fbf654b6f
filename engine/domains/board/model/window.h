/*
 * Sliding windows. In each period, a member has a packed list of its recent values, with one row
 * for each instant at which some stop counting; the list's deadline is the earliest of those. The
 * fact that drops rows also sets the new score. So a stored score always agrees with the stored
 * rows, though both may be a step old until window expiry reaches the member.
 *
 * A period's windows stop at its last instant, so a row that outlasts the period is never due.
 */
#pragma once

#include "engine/domains/board/model/metric_values.h"
#include "engine/domains/board/model/period.h"
#include "engine/values/uint48.h"

#define WINDOW_STEPS_MAX 120
#define WINDOW_ROWS_MAX 2000 /* of a member, so that one heap step can drop them all */

/* A packed list entry. It has a sum for each windowed metric that the board had at the time. */
struct window_row {
    uint16_t size;
    struct uint48 end_ms;
    int64_t sums[];
};

_Static_assert(sizeof(struct window_row) == 8 &&
                   TIME_MAX_MS + DURATION_MAX_MS + 2 * DAY_MS <= UINT48_MAX,
               "shared layout");

static inline size_t window_row_width(const struct window_row *row)
{
    return MIN((row->size - sizeof *row) / sizeof *row->sums, METRICS_MAX);
}

/* The instant that the windows of a period stand at. */
static inline int64_t window_clock_ms(int64_t period_ends_ms, int64_t now_ms)
{
    return MIN(now_ms, period_ends_ms - 1);
}

/*
 * When a value recorded at `at_ms` stops counting. A null zone is UTC. For any other zone the fact
 * carries the answer, so neither recovery nor a reader needs tzdata.
 */
int64_t window_end_ms(const struct metric *metric, struct zone *zone, int64_t at_ms);

/* In all of these, `windows` is a period's, and may be zero. */
void window_open_rows(struct packed_list_cursor *cursor, struct view *view, shm_ref windows,
                      struct bytes member);

/*
 * For any reader: fills in the windowed metrics, from the rows that end after `slid_ms`. A sum that
 * does not fit saturates.
 */
void window_values(struct view *view, shm_ref windows, size_t count, const struct metric *metrics,
                   struct bytes member, int64_t slid_ms, struct metric_values *values);

/* What a write needs to know of its member's rows. The sums are by the metric's slot. */
struct window_sums {
    uint32_t rows;
    int64_t first_end_ms;
    int128 totals[METRICS_MAX];
    int64_t in_step[METRICS_MAX]; /* in the step that holds the write's time */
    int64_t ends_ms[METRICS_MAX]; /* when that step stops counting */
};

void window_sum(struct view *view, shm_ref windows, const struct schema *schema,
                struct bytes member, struct zone *zone, int64_t at_ms, struct window_sums *sums);

/* For applying facts: changes to one period's windows, between a beginning and an end. */
struct window_edit {
    struct state *state;
    const struct board *board;
    const struct period *period;
    struct packed_lists *lists;
    uint32_t sliding_before;
};

/* The period is open for writing. */
struct packed_lists *windows_open(struct heap *heap, struct period *period);
struct window_edit window_edit_begin(struct state *state, const struct board *board,
                                     struct period *period);
void window_edit_end(const struct window_edit *edit);

void window_drop_rows(const struct window_edit *edit, struct bytes member, int64_t slid_ms);
struct window_row *window_edit_row(const struct window_edit *edit, struct bytes member,
                                   int64_t end_ms);

/* Returns how many members have rows that are yet to be due. */
uint32_t windows_check(struct audit *audit, const struct board *board, const struct period *period);
