#include "engine/domains/board/tasks/window_expiry.h"

#include "engine/core/writer.h"
#include "engine/domains/board/model/window.h"
#include "engine/domains/board/tasks/drop_task.h"
#include "engine/domains/board/tasks/member_change.h"

struct overdue {
    uint32_t rows, others;
    int64_t last_but_one_ms, last_ms;
};

static struct overdue find_overdue(struct view *view, const struct member_ref *member,
                                   int64_t now_ms)
{
    struct overdue overdue = {0};
    struct packed_list_cursor cursor;
    if (!member_windows(member))
        return overdue;
    window_open_rows(&cursor, view, member_windows(member), member->ranked.key.name);
    int64_t clock_ms = window_clock_ms(member->period->ends_ms, now_ms);
    for (const struct window_row *row; (row = packed_list_next(&cursor));) {
        int64_t end_ms = uint48_value(row->end_ms);
        if (end_ms > clock_ms)
            continue;
        overdue.rows++;
        overdue.last_but_one_ms = MAX(overdue.last_but_one_ms, MIN(overdue.last_ms, end_ms));
        overdue.last_ms = MAX(overdue.last_ms, end_ms);
    }
    overdue.others = cursor.entries - overdue.rows;
    return overdue;
}

static void draft_slide(struct member_scored *fact, struct view *view,
                        const struct member_ref *member, int64_t slid_ms)
{
    struct metric_values values;
    member_read_values_after(view, member, slid_ms, &values);
    member_draft(fact, member);
    fact->slid_ms = slid_ms;
    member_score(fact, view, &values); /* expiry cannot be refused, so the score saturates */
}

/*
 * If several of a member's rows are overdue, as after a long stop, all but the last are dropped
 * together. The last waits for its turn, so that members reach their final scores, and so take
 * their tie numbers, in the order in which they would have on time.
 */
static hotshelf_status slide(struct call *call, const struct member_ref *member,
                             struct overdue overdue)
{
    if (overdue.others == 0 && board_is_all_windows(member->board)) {
        hotshelf_status status = writer_step(call, HEAP_DELETE);
        if (!status)
            member_remove(call, member);
        return status;
    }
    struct member_scored fact;
    draft_slide(&fact, call->view, member,
                overdue.rows > 1 ? overdue.last_but_one_ms : overdue.last_ms);
    struct heap *heap = &call->writer->state.heap;
    uint64_t used_bytes = heap_used_bytes(heap);
    hotshelf_status status = writer_emit(call, HEAP_UPKEEP, &member_scored, &fact);
    heap->margins.upkeep_spent_bytes += (int64_t)(heap_used_bytes(heap) - used_bytes);
    return status;
}

hotshelf_status window_catch_up(struct call *call, struct member_ref *member)
{
    hotshelf_status status = HOTSHELF_OK;
    for (struct overdue overdue;
         !status && (overdue = find_overdue(call->view, member, call->now_ms)).rows > 0;) {
        status = slide(call, member, overdue);
        member_find(member, call->view, member->board, member->period_number,
                    member->ranked.key.name);
    }
    return status;
}

static int64_t next_due_ms(struct writer *writer)
{
    return board_first_due_ms(writer, BOARD_TASK_WINDOWS);
}

/* Takes several members that share the earliest deadline, so that they can be probed for. */
static hotshelf_status step(struct call *call, struct budget *budget)
{
    struct heap *heap = &call->writer->state.heap;
    const struct board *board = board_first_due(call->writer, BOARD_TASK_WINDOWS);
    const struct period *period = period_next_to_slide(heap, board);
    int64_t number = period->number;
    shm_ref period_ref = period_find(call->view, board, number);
    const struct packed_lists *lists = heap_peek(heap, period->windows);
    struct tree_entry due[PROBES_MAX];
    size_t count = tree_range(call->view, &lists->deadlines.tree, 0, PROBES_MAX, due);
    while (count > 1 && due[count - 1].score != due[0].score)
        count--;
    for (size_t i = 0; i < count; i++)
        view_load(call->view, due[i].item, 0);
    struct probe probes[PROBES_MAX];
    for (size_t i = 0; i < count; i++) {
        probe_clear(&probes[i]);
        member_probe(&probes[i], call->view, board, period_ref,
                     packed_list_name(heap, due[i].item));
    }
    probe_run(call->view, probes, count);

    hotshelf_status status = HOTSHELF_OK;
    for (size_t i = 0; i < count && !status && budget_left(budget) > 0; i++) {
        struct member_ref member;
        call->view->lookups = &probes[i].lookups;
        member_find(&member, call->view, board, number, probe_last(&probes[i])->name);
        struct overdue overdue = find_overdue(call->view, &member, call->now_ms);
        budget->spent += TASK_FACT_WORK * formula_effort(member_formula(call->view, &member)) +
                         (overdue.rows + overdue.others) * board->schema.windowed_count / 4 +
                         overdue.rows * TASK_FACT_WORK / 8;
        status = slide(call, &member, overdue);
        if (!heap_admits(heap)) /* a member with many rows takes much undo space */
            break;
    }
    call->view->lookups = NULL;
    return status;
}

const struct task window_expiry_task = {
    .priority = TASK_URGENT,
    .due_ms = next_due_ms,
    .step = step,
};
