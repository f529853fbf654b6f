#include "engine/domains/board/model/window.h"

#include "engine/core/writer.h"
#include "engine/tasks/scheduler.h"

#define PACKED_LIST_PREFETCH 376

/* Steps up to this long keep their length as the clocks change, or five minutes could last 65. */
#define STEADY_STEP_MAX_MS (3600 * SECOND_MS)

static int64_t end_in_zone_ms(const struct metric *metric, struct zone *zone, int64_t at_ms)
{
    int64_t offset_ms = zone_offset_ms(zone, at_ms);
    int64_t local_start_ms = divide_down(at_ms + offset_ms, metric->step_ms) * metric->step_ms;
    if (metric->step_ms <= STEADY_STEP_MAX_MS)
        return local_start_ms - offset_ms + metric->window_ms;
    /* As with periods, a step does not come again where the clocks go back. */
    while (zone_first_ms(zone, local_start_ms + metric->step_ms) <= at_ms)
        local_start_ms += metric->step_ms;
    return zone_first_ms(zone, local_start_ms + metric->window_ms);
}

int64_t window_end_ms(const struct metric *metric, struct zone *zone, int64_t at_ms)
{
    return zone ? end_in_zone_ms(metric, zone, at_ms)
                : at_ms / metric->step_ms * metric->step_ms + metric->window_ms;
}

static void open_rows(struct packed_list_cursor *cursor, struct view *view,
                      const struct board *board, struct bytes member)
{
    struct packed_lists copy;
    packed_list_open(cursor, view, view_fetch(view, board->windows, sizeof copy, &copy), member);
}

/* Counts only the rows that end after `slid_ms`. */
static void tally_after(struct view *view, const struct board *board, const struct metric *metrics,
                        struct bytes member, int64_t slid_ms, struct tally *tally)
{
    int128 totals[METRICS_MAX];
    memset(totals, 0, board->windowed_count * sizeof *totals);
    struct packed_list_cursor cursor;
    open_rows(&cursor, view, board, member);
    for (const struct step_row *row; (row = packed_list_next(&cursor));)
        for (size_t slot = 0; uint48_value(row->end_ms) > slid_ms && slot < board->windowed_count;
             slot++)
            totals[slot] += row->sums[slot];
    for (size_t i = 0; i < board->metric_count; i++) {
        if (metrics[i].window_ms) {
            tally->values[i] = saturate(totals[metrics[i].slot]);
            tally->recorded |= 1U << i;
        }
    }
}

void window_tally(struct view *view, const struct board *board, const struct metric *metrics,
                  struct bytes member, struct tally *tally)
{
    if (board->windows)
        tally_after(view, board, metrics, member, 0, tally);
}

void window_sum(struct view *view, const struct seat *seat, struct zone *zone, int64_t at_ms,
                struct window_sums *sums)
{
    const struct board *board = seat->board;
    for (const struct metric *each = seat->metrics; each < seat->metrics + board->metric_count;
         each++) {
        if (each->window_ms) {
            sums->ends_ms[each->slot] = window_end_ms(each, zone, at_ms);
            sums->totals[each->slot] = sums->in_step[each->slot] = 0;
        }
    }
    struct packed_list_cursor cursor;
    open_rows(&cursor, view, board, seat->member.key.name);
    sums->rows = cursor.entries;
    sums->first_end_ms = UNSET;
    for (const struct step_row *row; (row = packed_list_next(&cursor));) {
        int64_t end_ms = uint48_value(row->end_ms);
        sums->first_end_ms = MIN(sums->first_end_ms, end_ms);
        for (size_t slot = 0; slot < board->windowed_count; slot++) {
            sums->totals[slot] += row->sums[slot];
            if (end_ms == sums->ends_ms[slot])
                sums->in_step[slot] = row->sums[slot];
        }
    }
}

struct overdue {
    uint32_t rows, others;
    int64_t last_but_one_ms, last_ms;
};

static struct overdue find_overdue(struct view *view, const struct seat *seat, int64_t now_ms)
{
    struct overdue overdue = {0};
    struct packed_list_cursor cursor;
    open_rows(&cursor, view, seat->board, seat->member.key.name);
    for (const struct step_row *row; (row = packed_list_next(&cursor));) {
        int64_t end_ms = uint48_value(row->end_ms);
        if (end_ms > now_ms)
            continue;
        overdue.rows++;
        overdue.last_but_one_ms = MAX(overdue.last_but_one_ms, MIN(overdue.last_ms, end_ms));
        overdue.last_ms = MAX(overdue.last_ms, end_ms);
    }
    overdue.others = cursor.entries - overdue.rows;
    return overdue;
}

static void draft_slide(struct member_scored *fact, struct view *view, const struct seat *seat,
                        int64_t slid_ms)
{
    struct tally tally;
    tally_of_sheet(&tally, seat->board, seat->metrics, seat_sheet(view, seat));
    tally_after(view, seat->board, seat->metrics, seat->member.key.name, slid_ms, &tally);
    member_draft(fact, seat);
    fact->slid_ms = slid_ms;
    member_score(fact, view, &tally); /* there is nobody to refuse, so it saturates */
}

/*
 * After a long stop, a member's overdue rows go together, all but the last. That one waits for its
 * turn, so that members reach their present scores in the order in which they would have.
 */
static hotshelf_status slide(struct call *call, const struct seat *seat, struct overdue overdue)
{
    if (overdue.others == 0 && board_is_all_windows(seat->board)) {
        hotshelf_status status = writer_step(call, HEAP_DELETE);
        if (!status)
            member_remove(call, seat);
        return status;
    }
    struct member_scored fact;
    draft_slide(&fact, call->view, seat,
                overdue.rows > 1 ? overdue.last_but_one_ms : overdue.last_ms);
    return writer_emit(call, HEAP_UPKEEP, &member_scored, &fact);
}

hotshelf_status window_catch_up(struct call *call, struct seat *seat)
{
    hotshelf_status status = HOTSHELF_OK;
    for (struct overdue overdue;
         !status && (overdue = find_overdue(call->view, seat, call->now_ms)).rows > 0;) {
        status = slide(call, seat, overdue);
        seat_find(seat, call->view, seat->board, 0, seat->member.key.name);
    }
    return status;
}

void window_probe(struct probe *probe, struct view *view, const struct board *board)
{
    if (board->windows) {
        const struct packed_lists *lists = view_peek(view, board->windows);
        index_probe_start(&probe->list, view, &lists->index, probe->member);
    }
}

static void plan_slide(struct probe *probe, struct view *view, const struct tree_key *key)
{
    const struct board *board = probe->subject;
    if (!key)
        return;
    struct seat seat = {.member = {probe->index.record, *key}};
    seat_in_period(&seat, view, board, 0);
    struct member_scored fact;
    draft_slide(&fact, view, &seat, board->deadlines[BOARD_WINDOWS]);
    seat_plan(probe, view, &seat, &fact);
}

static int64_t next_due_ms(struct writer *writer)
{
    return board_first_due_ms(&writer->state, BOARD_WINDOWS);
}

/* Takes a run of the members whose deadlines are the very first, so that they can be prefetched. */
static hotshelf_status sweep(struct call *call, struct budget *budget)
{
    struct heap *heap = &call->writer->state.heap;
    const struct board *board = board_first_due(&call->writer->state, BOARD_WINDOWS);
    const struct packed_lists *lists = heap_peek(heap, board->windows);
    const struct period *period = heap_peek(heap, board->current);
    struct tree_entry due[PROBE_WINDOW];
    size_t count = tree_range(call->view, &lists->deadlines.tree, 0, PROBE_WINDOW, due);
    while (count > 1 && due[count - 1].score != due[0].score)
        count--;
    for (size_t i = 0; i < count; i++)
        view_ask(call->view, due[i].item, 0, PACKED_LIST_PREFETCH);
    prefetch_queue_drain(&heap->prefetch_queue);
    struct probe probes[PROBE_WINDOW];
    for (size_t i = 0; i < count; i++) {
        ranking_probe(&probes[i], call->view, &period->standings.ranking,
                      packed_list_name(heap, due[i].item), plan_slide);
        probes[i].subject = board;
        window_probe(&probes[i], call->view, board);
    }
    probe_run(call->view, probes, count);

    hotshelf_status status = HOTSHELF_OK;
    for (size_t i = 0, most = budget->spent + TASK_SLICE_WORK / 4;
         i < count && !status && budget->spent < most; i++) {
        struct seat seat;
        seat_find(&seat, call->view, board, 0, probes[i].member);
        struct overdue overdue = find_overdue(call->view, &seat, call->now_ms);
        budget->spent += TASK_FACT_WORK * formula_effort(seat_formula(call->view, &seat)) +
                         (overdue.rows + overdue.others) * board->windowed_count / 4 +
                         overdue.rows * TASK_FACT_WORK / 8;
        status = slide(call, &seat, overdue);
    }
    return status;
}

const struct task windows_task = {
    .priority = TASK_URGENT,
    .due_ms = next_due_ms,
    .step = sweep,
};

void windows_init(struct heap *heap, struct board *board)
{
    board->windows = 0;
    if (board->windowed_count == 0)
        return;
    struct packed_lists *lists = heap_alloc(heap, sizeof *lists, &board->windows);
    packed_lists_init(lists);
    deadline_index_init_unordered(&lists->deadlines);
}

static void set_board_deadline(struct state *state, const struct board *board)
{
    const struct packed_lists *lists = heap_peek(&state->heap, board->windows);
    board_set_deadline(state, board, BOARD_WINDOWS,
                       deadline_index_at(&state->heap.latest, &lists->deadlines, 0).time);
}

static void drop_rows(struct heap *heap, struct packed_lists *lists, struct bytes member,
                      int64_t slid_ms)
{
    struct packed_list_cursor cursor;
    packed_list_open(&cursor, &heap->latest, lists, member);
    int64_t first_ms = UNSET;
    for (const struct step_row *row; (row = packed_list_next(&cursor));) {
        int64_t end_ms = uint48_value(row->end_ms);
        if (end_ms > slid_ms)
            first_ms = MIN(first_ms, end_ms);
        else
            packed_list_remove_passed(heap, lists, member, &cursor);
    }
    packed_list_set_deadline(heap, lists, member, first_ms);
}

static struct step_row *edit_row(struct heap *heap, struct packed_lists *lists,
                                 const struct seat *seat, int64_t end_ms)
{
    struct bytes member = seat->member.key.name;
    struct packed_list_cursor cursor;
    packed_list_open(&cursor, &heap->latest, lists, member);
    for (const struct step_row *row; (row = packed_list_next(&cursor));)
        if (uint48_value(row->end_ms) == end_ms)
            return packed_list_edit(heap, cursor.place);
    struct step_row *row =
        packed_list_append(heap, lists, member, window_row_size(seat->board), NULL);
    row->end_ms = uint48_of(end_ms);
    packed_list_due_by(heap, lists, member, end_ms);
    return row;
}

bool window_apply(struct state *state, const struct seat *seat, const struct member_scored *fact)
{
    struct heap *heap = &state->heap;
    struct packed_lists *lists = heap_edit(heap, seat->board->windows);
    if (fact->slid_ms != UNSET)
        drop_rows(heap, lists, fact->member, fact->slid_ms);
    struct step_row *row = NULL;
    for (uint32_t rest = fact->values.given; rest; rest &= rest - 1) {
        int position = __builtin_ctz(rest);
        const struct metric *metric = &seat->metrics[position];
        if (!metric->window_ms)
            continue;
        if (fact->at_ms == UNSET)
            return false;
        int64_t end_ms = fact->ends_ms.given >> position & 1
                             ? fact->ends_ms.each[position]
                             : window_end_ms(metric, NULL, fact->at_ms);
        if (!row || uint48_value(row->end_ms) != end_ms)
            row = edit_row(heap, lists, seat, end_ms);
        row->sums[metric->slot] = fact->values.each[position];
    }
    set_board_deadline(state, seat->board);
    return true;
}

void window_drop(struct state *state, const struct board *board, struct bytes member)
{
    packed_list_drop(&state->heap, heap_edit(&state->heap, board->windows), member);
    set_board_deadline(state, board);
}

void windows_free_lazily(struct heap *heap, const struct board *board)
{
    if (board->windows) {
        packed_lists_free_lazily(heap, heap_peek(heap, board->windows));
        heap_free(heap, board->windows);
    }
}

static int64_t check_row(struct audit *audit, const void *entry, void *context)
{
    const struct step_row *row = entry;
    audit_that(audit, row->size == window_row_size(context), "a window's row has the wrong size");
    return uint48_value(row->end_ms);
}

void windows_check(struct audit *audit, const struct board *board)
{
    const struct packed_lists *lists =
        board->windows ? audit_claim(audit, board->windows, sizeof *lists) : NULL;
    if (!lists)
        return;
    packed_list_check(audit, lists, check_row, (void *)board);
    struct view *view = &audit->heap->latest;
    struct seat seat;
    seat_in_period(&seat, view, board, 0);
    uint32_t members = seat.period ? seat.period->standings.ranking.order.count : 0;
    audit_that(audit, !board_is_all_windows(board) || members == lists->index.count,
               "a member has outlived its last value");
    audit_that(audit,
               deadline_index_at(view, &lists->deadlines, 0).time ==
                   board->deadlines[BOARD_WINDOWS],
               "a board's deadline is not its first window's");
    for (uint32_t rank = 0; rank < lists->deadlines.tree.count && !audit->fault; rank++) {
        seat_find(
            &seat, view, board, 0,
            packed_list_name(audit->heap, deadline_index_at(view, &lists->deadlines, rank).record));
        audit_that(audit, seat.member.record != 0, "a window has outlived its member");
    }
}
