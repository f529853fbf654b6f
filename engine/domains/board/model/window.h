/*
 * Sliding windows. Each member has a packed list of its recent values, with one row for each
 * instant at which some stop counting; the list's deadline is the earliest of those. The fact that
 * drops rows also sets the new score. So a stored score always agrees with the stored rows, though
 * both may be a step old until window expiry reaches the member.
 *
 * A board with windows has no calendar, so its only period is number 0.
 */
#pragma once

#include "engine/domains/board/model/metric_values.h"
#include "engine/values/uint48.h"

#define WINDOW_STEPS_MAX 120
#define WINDOW_ROWS_MAX 2000 /* of a member, so that one heap step can drop them all */

/* A packed list entry. It has a sum for each windowed metric. */
struct window_row {
    uint16_t size;
    struct uint48 end_ms;
    int64_t sums[];
};

_Static_assert(sizeof(struct window_row) == 8 &&
                   TIME_MAX_MS + DURATION_MAX_MS + 2 * DAY_MS <= UINT48_MAX,
               "shared layout");

static inline size_t window_row_size(const struct board *board)
{
    return sizeof(struct window_row) + board->windowed_count * sizeof(int64_t);
}

/*
 * When a value recorded at `at_ms` stops counting. A null zone is UTC. For any other zone the fact
 * carries the answer, so neither recovery nor a reader needs tzdata.
 */
int64_t window_end_ms(const struct metric *metric, struct zone *zone, int64_t at_ms);

void window_open_rows(struct packed_list_cursor *cursor, struct view *view,
                      const struct board *board, struct bytes member);

/* For any reader: fills in the windowed metrics. A sum that does not fit saturates. */
void window_values(struct view *view, const struct board *board, const struct metric *metrics,
                   struct bytes member, struct metric_values *values);

/* The same for a board that has windows, counting only the rows that end after `slid_ms`. */
void window_values_after(struct view *view, const struct board *board, const struct metric *metrics,
                         struct bytes member, int64_t slid_ms, struct metric_values *values);

/* What a write needs to know of its member's rows. The sums are by the metric's slot. */
struct window_sums {
    uint32_t rows;
    int64_t first_end_ms;
    int128 totals[METRICS_MAX];
    int64_t in_step[METRICS_MAX]; /* in the step that holds the write's time */
    int64_t ends_ms[METRICS_MAX]; /* when that step stops counting */
};

void window_sum(struct view *view, const struct board *board, struct bytes member,
                struct zone *zone, int64_t at_ms, struct window_sums *sums);

/* For applying facts. */
void windows_init(struct heap *heap, struct board *board);
void window_drop(struct state *state, const struct board *board, struct bytes member);
void windows_free_lazily(struct state *state, const struct board *board);

/*
 * After a board's count of lists has changed. Memory is promised to each (see margins.h), since a
 * step leaves the trees less tightly packed, and must not be refused.
 */
static inline void windows_recount(struct state *state, uint32_t before, uint32_t after)
{
    if (before != after)
        state_edit_root(state)->windowed_members += after - before;
}

/* `lists` is the board's `windows`, open for writing. Call windows_set_deadline() afterwards. */
void window_drop_rows(struct heap *heap, struct packed_lists *lists, struct bytes member,
                      int64_t slid_ms);
struct window_row *window_edit_row(struct heap *heap, struct packed_lists *lists,
                                   const struct board *board, struct bytes member, int64_t end_ms);
void windows_set_deadline(struct state *state, const struct board *board);

/* Returns how many members have rows. */
uint32_t windows_check(struct audit *audit, const struct board *board);
