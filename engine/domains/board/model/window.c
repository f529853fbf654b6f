#include "engine/domains/board/model/window.h"

#include "engine/domains/board/model/period.h"

/*
 * Steps up to this long keep their length when the clocks change. Otherwise a five-minute window
 * could last 65 minutes.
 */
#define STEADY_STEP_MAX_MS (3600 * SECOND_MS)

static int64_t end_in_zone_ms(const struct metric *metric, struct zone *zone, int64_t at_ms)
{
    int64_t offset_ms = zone_offset_ms(zone, at_ms);
    int64_t local_start_ms = divide_down(at_ms + offset_ms, metric->step_ms) * metric->step_ms;
    if (metric->step_ms <= STEADY_STEP_MAX_MS)
        return local_start_ms - offset_ms + metric->window_ms;
    /* As with periods, a step is not repeated when the clocks go back. */
    while (zone_first_ms(zone, local_start_ms + metric->step_ms) <= at_ms)
        local_start_ms += metric->step_ms;
    return zone_first_ms(zone, local_start_ms + metric->window_ms);
}

int64_t window_end_ms(const struct metric *metric, struct zone *zone, int64_t at_ms)
{
    return zone ? end_in_zone_ms(metric, zone, at_ms)
                : at_ms / metric->step_ms * metric->step_ms + metric->window_ms;
}

void window_open_rows(struct packed_list_cursor *cursor, struct view *view,
                      const struct board *board, struct bytes member)
{
    struct packed_lists copy;
    packed_list_open(cursor, view, view_fetch(view, board->windows, sizeof copy, &copy), member);
}

void window_values_after(struct view *view, const struct board *board, const struct metric *metrics,
                         struct bytes member, int64_t slid_ms, struct metric_values *values)
{
    int128 totals[METRICS_MAX];
    memset(totals, 0, board->windowed_count * sizeof *totals);
    struct packed_list_cursor cursor;
    window_open_rows(&cursor, view, board, member);
    for (const struct window_row *row; (row = packed_list_next(&cursor));)
        for (size_t slot = 0; uint48_value(row->end_ms) > slid_ms && slot < board->windowed_count;
             slot++)
            totals[slot] += row->sums[slot];
    for (size_t i = 0; i < board->metric_count; i++) {
        if (metrics[i].window_ms) {
            values->each[i] = saturate(totals[metrics[i].slot]);
            values->recorded |= 1U << i;
        }
    }
}

void window_values(struct view *view, const struct board *board, const struct metric *metrics,
                   struct bytes member, struct metric_values *values)
{
    if (board->windows)
        window_values_after(view, board, metrics, member, 0, values);
}

void window_sum(struct view *view, const struct board *board, struct bytes member,
                struct zone *zone, int64_t at_ms, struct window_sums *sums)
{
    const struct metric *metrics = view_peek(view, board->metrics);
    for (const struct metric *each = metrics; each < metrics + board->metric_count; each++) {
        if (each->window_ms) {
            sums->ends_ms[each->slot] = window_end_ms(each, zone, at_ms);
            sums->totals[each->slot] = sums->in_step[each->slot] = 0;
        }
    }
    struct packed_list_cursor cursor;
    window_open_rows(&cursor, view, board, member);
    sums->rows = cursor.entries;
    sums->first_end_ms = UNSET;
    for (const struct window_row *row; (row = packed_list_next(&cursor));) {
        int64_t end_ms = uint48_value(row->end_ms);
        sums->first_end_ms = MIN(sums->first_end_ms, end_ms);
        for (size_t slot = 0; slot < board->windowed_count; slot++) {
            sums->totals[slot] += row->sums[slot];
            if (end_ms == sums->ends_ms[slot])
                sums->in_step[slot] = row->sums[slot];
        }
    }
}

void windows_init(struct heap *heap, struct board *board)
{
    board->windows = 0;
    if (board->windowed_count == 0)
        return;
    struct packed_lists *lists = heap_alloc(heap, sizeof *lists, &board->windows);
    packed_lists_init(lists);
    deadline_index_init_unordered(&lists->deadlines);
}

void windows_set_deadline(struct state *state, const struct board *board)
{
    const struct packed_lists *lists = heap_peek(&state->heap, board->windows);
    board_set_deadline(state, board, BOARD_TASK_WINDOWS,
                       deadline_index_at(&state->heap.latest, &lists->deadlines, 0).time);
}

void window_drop_rows(struct heap *heap, struct packed_lists *lists, struct bytes member,
                      int64_t slid_ms)
{
    struct packed_list_cursor cursor;
    packed_list_open(&cursor, &heap->latest, lists, member);
    int64_t first_ms = UNSET;
    for (const struct window_row *row; (row = packed_list_next(&cursor));) {
        int64_t end_ms = uint48_value(row->end_ms);
        if (end_ms > slid_ms)
            first_ms = MIN(first_ms, end_ms);
        else
            packed_list_remove_passed(heap, lists, member, &cursor);
    }
    packed_list_set_deadline(heap, lists, member, first_ms);
}

struct window_row *window_edit_row(struct heap *heap, struct packed_lists *lists,
                                   const struct board *board, struct bytes member, int64_t end_ms)
{
    struct packed_list_cursor cursor;
    packed_list_open(&cursor, &heap->latest, lists, member);
    for (const struct window_row *row; (row = packed_list_next(&cursor));)
        if (uint48_value(row->end_ms) == end_ms)
            return packed_list_edit(heap, cursor.place);
    struct window_row *row = packed_list_append(heap, lists, member, window_row_size(board), NULL);
    row->end_ms = uint48_of(end_ms);
    packed_list_due_by(heap, lists, member, end_ms);
    return row;
}

void window_drop(struct state *state, const struct board *board, struct bytes member)
{
    struct packed_lists *lists = heap_edit(&state->heap, board->windows);
    uint32_t before = lists->index.count;
    packed_list_drop(&state->heap, lists, member);
    windows_recount(state, before, lists->index.count);
    windows_set_deadline(state, board);
}

void windows_free_lazily(struct state *state, const struct board *board)
{
    if (!board->windows)
        return;
    const struct packed_lists *lists = heap_peek(&state->heap, board->windows);
    windows_recount(state, lists->index.count, 0);
    packed_lists_free_lazily(&state->heap, lists);
    heap_free(&state->heap, board->windows);
}

static int64_t check_row(struct audit *audit, const void *entry, void *context)
{
    const struct window_row *row = entry;
    audit_that(audit, row->size == window_row_size(context), "a window's row has the wrong size");
    return uint48_value(row->end_ms);
}

uint32_t windows_check(struct audit *audit, const struct board *board)
{
    const struct packed_lists *lists =
        board->windows ? audit_claim(audit, board->windows, sizeof *lists) : NULL;
    if (!lists)
        return 0;
    packed_list_check(audit, lists, check_row, (void *)board);
    struct view *view = &audit->heap->latest;
    const struct period *period = board->current ? view_peek(view, board->current) : NULL;
    uint32_t members = period ? period->standings.ranking.order.count : 0;
    audit_that(audit, !board_is_all_windows(board) || members == lists->index.count,
               "a member has outlived its last value");
    audit_that(audit,
               deadline_index_at(view, &lists->deadlines, 0).time ==
                   board->deadlines[BOARD_TASK_WINDOWS],
               "a board's deadline is not its first window's");
    for (uint32_t rank = 0; rank < lists->deadlines.tree.count && !audit->fault; rank++) {
        shm_ref list = deadline_index_at(view, &lists->deadlines, rank).record;
        struct bytes member = packed_list_name(audit->heap, list);
        audit_that(audit, period && index_find(view, &period->standings.ranking.members, member),
                   "a window has outlived its member");
    }
    return lists->index.count;
}
