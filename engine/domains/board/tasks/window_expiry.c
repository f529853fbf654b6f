#include "engine/domains/board/tasks/window_expiry.h"

#include "engine/core/writer.h"
#include "engine/domains/board/model/window.h"
#include "engine/domains/board/tasks/member_change.h"

#define PACKED_LIST_PREFETCH 376

struct overdue {
    uint32_t rows, others;
    int64_t last_but_one_ms, last_ms;
};

static struct overdue find_overdue(struct view *view, const struct seat *seat, int64_t now_ms)
{
    struct overdue overdue = {0};
    struct packed_list_cursor cursor;
    window_open_rows(&cursor, view, seat->board, seat->member.key.name);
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
    window_values_after(view, seat->board, seat->metrics, seat->member.key.name, slid_ms, &tally);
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
    for (size_t i = 0; i < count && !status && budget_left(budget) > 0; i++) {
        struct seat seat;
        seat_find(&seat, call->view, board, 0, probes[i].member);
        struct overdue overdue = find_overdue(call->view, &seat, call->now_ms);
        budget->spent += TASK_FACT_WORK * formula_effort(seat_formula(call->view, &seat)) +
                         (overdue.rows + overdue.others) * board->windowed_count / 4 +
                         overdue.rows * TASK_FACT_WORK / 8;
        status = slide(call, &seat, overdue);
        if (!heap_admits(heap)) /* a member with many rows takes much undo space */
            break;
    }
    return status;
}

const struct task windows_task = {
    .priority = TASK_URGENT,
    .due_ms = next_due_ms,
    .step = sweep,
};
