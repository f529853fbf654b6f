#include "engine/domains/board/model/window.h"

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

void window_open_rows(struct packed_list_cursor *cursor, struct view *view, shm_ref windows,
                      struct bytes member)
{
    struct packed_lists copy = {0};
    packed_list_open(cursor, view, windows ? view_fetch(view, windows, sizeof copy, &copy) : &copy,
                     member);
}

void window_values(struct view *view, shm_ref windows, size_t count, const struct metric *metrics,
                   struct bytes member, int64_t slid_ms, struct metric_values *values)
{
    int128 totals[METRICS_MAX] = {0};
    struct packed_list_cursor cursor;
    window_open_rows(&cursor, view, windows, member);
    for (const struct window_row *row; (row = packed_list_next(&cursor));)
        for (size_t slot = 0; uint48_value(row->end_ms) > slid_ms && slot < window_row_width(row);
             slot++)
            totals[slot] += row->sums[slot];
    for (size_t i = 0; i < count; i++) {
        if (metrics[i].window_ms) {
            values->each[i] = saturate(totals[metrics[i].slot]);
            values->recorded |= 1U << i;
        }
    }
}

void window_sum(struct view *view, shm_ref windows, const struct schema *schema,
                struct bytes member, struct zone *zone, int64_t at_ms, struct window_sums *sums)
{
    const struct metric *metrics = view_peek(view, schema->metrics);
    for (const struct metric *each = metrics; each < metrics + schema->metric_count; each++) {
        if (each->window_ms) {
            sums->ends_ms[each->slot] = window_end_ms(each, zone, at_ms);
            sums->totals[each->slot] = sums->in_step[each->slot] = 0;
        }
    }
    struct packed_list_cursor cursor;
    window_open_rows(&cursor, view, windows, member);
    sums->rows = cursor.entries;
    sums->first_end_ms = UNSET;
    for (const struct window_row *row; (row = packed_list_next(&cursor));) {
        int64_t end_ms = uint48_value(row->end_ms);
        sums->first_end_ms = MIN(sums->first_end_ms, end_ms);
        for (size_t slot = 0, width = window_row_width(row); slot < width; slot++) {
            sums->totals[slot] += row->sums[slot];
            if (end_ms == sums->ends_ms[slot])
                sums->in_step[slot] = row->sums[slot];
        }
    }
}

struct packed_lists *windows_open(struct heap *heap, struct period *period)
{
    if (period->windows)
        return heap_edit(heap, period->windows);
    struct packed_lists *lists = heap_alloc(heap, sizeof *lists, &period->windows);
    packed_lists_init(lists);
    deadline_index_init_unordered(&lists->deadlines);
    return lists;
}

struct window_edit window_edit_begin(struct state *state, const struct board *board,
                                     struct period *period)
{
    struct packed_lists *lists = windows_open(&state->heap, period);
    return (struct window_edit){state, board, period, lists, lists->deadlines.tree.count};
}

void window_edit_end(const struct window_edit *edit)
{
    board_recount_sliding(edit->state, edit->board, edit->sliding_before,
                          edit->lists->deadlines.tree.count);
    periods_set_window_deadline(edit->state, edit->board, edit->period);
}

static int64_t due_ms(const struct period *period, int64_t end_ms)
{
    return end_ms < period->ends_ms ? end_ms : UNSET;
}

void window_drop_rows(const struct window_edit *edit, struct bytes member, int64_t slid_ms)
{
    struct heap *heap = &edit->state->heap;
    struct packed_list_cursor cursor;
    packed_list_open(&cursor, &heap->latest, edit->lists, member);
    int64_t first_ms = UNSET;
    for (const struct window_row *row; (row = packed_list_next(&cursor));) {
        int64_t end_ms = uint48_value(row->end_ms);
        if (end_ms > slid_ms)
            first_ms = MIN(first_ms, end_ms);
        else
            packed_list_remove_passed(heap, edit->lists, member, &cursor);
    }
    packed_list_set_deadline(heap, edit->lists, member, due_ms(edit->period, first_ms));
}

/* A row from before the last windowed metric was added is made again, wider. */
struct window_row *window_edit_row(const struct window_edit *edit, struct bytes member,
                                   int64_t end_ms)
{
    struct heap *heap = &edit->state->heap;
    size_t width = edit->board->schema.windowed_count;
    struct packed_list_cursor cursor;
    packed_list_open(&cursor, &heap->latest, edit->lists, member);
    const struct window_row *found;
    while ((found = packed_list_next(&cursor)) && uint48_value(found->end_ms) != end_ms)
        continue;
    size_t kept = found ? window_row_width(found) : 0;
    if (kept == width)
        return packed_list_edit(heap, cursor.place);
    int64_t sums[METRICS_MAX];
    if (found) {
        memcpy(sums, found->sums, kept * sizeof *sums);
        packed_list_remove(heap, edit->lists, member, cursor.place);
    }
    struct window_row *row =
        packed_list_append(heap, edit->lists, member, sizeof *row + width * sizeof *sums, NULL);
    row->end_ms = uint48_of(end_ms);
    memcpy(row->sums, sums, kept * sizeof *sums);
    packed_list_due_by(heap, edit->lists, member, due_ms(edit->period, end_ms));
    return row;
}

struct windows_check {
    struct audit *audit;
    const struct board *board;
    const struct period *period;
};

static int64_t check_row(struct audit *audit, const void *entry, void *context)
{
    const struct windows_check *check = context;
    const struct window_row *row = entry;
    audit_that(audit, window_row_width(row) - 1 < check->board->schema.windowed_count,
               "a window's row has the wrong size");
    return due_ms(check->period, uint48_value(row->end_ms));
}

static void check_owner(shm_ref list, void *context)
{
    const struct windows_check *check = context;
    struct heap *heap = check->audit->heap;
    audit_that(check->audit,
               index_find(&heap->latest, &check->period->standings.ranking.members,
                          packed_list_name(heap, list)),
               "a window has outlived its member");
    int64_t deadline = packed_list_deadline(heap, list);
    audit_that(check->audit, deadline == due_ms(check->period, deadline),
               "a window is due after its period's end");
}

uint32_t windows_check(struct audit *audit, const struct board *board, const struct period *period)
{
    const struct packed_lists *lists =
        period->windows ? audit_claim(audit, period->windows, sizeof *lists) : NULL;
    audit_that(audit,
               !board_is_all_windows(board) ||
                   period->standings.ranking.order.count == (lists ? lists->index.count : 0),
               "a member has outlived its last value");
    if (!lists)
        return 0;
    struct windows_check check = {audit, board, period};
    packed_list_check(audit, lists, check_row, &check);
    for (uint32_t cursor = 0;
         !audit->fault &&
         (cursor = index_scan(&audit->heap->latest, &lists->index, cursor, check_owner, &check));)
        continue;
    return lists->deadlines.tree.count;
}
