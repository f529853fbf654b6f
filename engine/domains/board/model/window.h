/*
 * Sliding windows. A member's recent values lie on a packed list, in a row for each instant at
 * which some stop counting, and the packed list's deadline is for the first of those. The sweep
 * drops rows in order of time, and scores the member again; a write first does the same for its own
 * member. So a stored score always agrees with the stored rows, which in mid-sweep may be a step
 * old.
 */
#pragma once

#include "engine/domains/board/model/metric_values.h"
#include "engine/values/uint48.h"

#define WINDOW_STEPS_MAX 120
#define WINDOW_ROWS_MAX 2000 /* of a member, so that one step of the heap's can drop them all */

/* A packed list entry. It has a sum for each windowed metric. */
struct step_row {
    uint16_t size;
    struct uint48 end_ms;
    int64_t sums[];
};

_Static_assert(sizeof(struct step_row) == 8 &&
                   TIME_MAX_MS + DURATION_MAX_MS + 2 * DAY_MS <= UINT48_MAX,
               "shared layout");

static inline size_t window_row_size(const struct board *board)
{
    return sizeof(struct step_row) + board->windowed_count * sizeof(int64_t);
}

/*
 * When a value recorded at `at_ms` stops counting. A null zone is UTC. In any other, the fact
 * carries the answer, so neither recovery nor a reader needs tzdata.
 */
int64_t window_end_ms(const struct metric *metric, struct zone *zone, int64_t at_ms);

void window_open_rows(struct packed_list_cursor *cursor, struct view *view,
                      const struct board *board, struct bytes member);

/* For any reader: fills in the windowed metrics. A sum that does not fit saturates. */
void window_tally(struct view *view, const struct board *board, const struct metric *metrics,
                  struct bytes member, struct tally *tally);

/* The same for a board that has windows, counting only the rows that end after `slid_ms`. */
void window_values_after(struct view *view, const struct board *board, const struct metric *metrics,
                         struct bytes member, int64_t slid_ms, struct tally *tally);

/* What a write needs to know of its member's rows. The sums are by the metric's slot. */
struct window_sums {
    uint32_t rows;
    int64_t first_end_ms;
    int128 totals[METRICS_MAX];
    int64_t in_step[METRICS_MAX]; /* in the step that the write's time picks */
    int64_t ends_ms[METRICS_MAX]; /* when that step stops counting */
};

void window_sum(struct view *view, const struct board *board, struct bytes member,
                struct zone *zone, int64_t at_ms, struct window_sums *sums);

/* Adds the member's packed list to what a probe loads before it aims. */
void window_probe(struct probe *probe, struct view *view, const struct board *board);

/* For those who apply facts. */
void windows_init(struct heap *heap, struct board *board);
void window_drop(struct state *state, const struct board *board, struct bytes member);
void windows_free_lazily(struct heap *heap, const struct board *board);

/* `lists` is the board's `windows`, open for writing. Call windows_set_deadline() afterwards. */
void window_drop_rows(struct heap *heap, struct packed_lists *lists, struct bytes member,
                      int64_t slid_ms);
struct step_row *window_edit_row(struct heap *heap, struct packed_lists *lists,
                                 const struct board *board, struct bytes member, int64_t end_ms);
void windows_set_deadline(struct state *state, const struct board *board);

void windows_check(struct audit *audit, const struct board *board);
