#include "engine/domains/board/tasks/carry_task.h"

#include "engine/core/writer.h"
#include "engine/domains/board/model/carry.h"
#include "engine/domains/board/tasks/board_private.h"
#include "engine/domains/board/tasks/drop_task.h"
#include "engine/tasks/future.h"

#define REST_MS SECOND_MS /* after the task has found no memory */

void carry_note_write(struct call *call, const struct board *board, int64_t period,
                      struct bytes member, bool has_changed)
{
    struct view *view = call->view;
    shm_ref record = index_find(view, &board->carried, member);
    const struct carry *carry = record ? view_peek(view, record) : NULL;
    if (!has_changed && carry && carry->written_ms / DAY_MS == call->now_ms / DAY_MS)
        return;
    struct member_carried carried;
    carry_latest(view, board, member, call->now_ms, &carried);
    struct member_ref written;
    member_find(&written, view, board, period, member);
    carry_take(view, &written, &carried);
    carried.written_ms = call->now_ms;
    if (!carry_is_empty(&carried))
        writer_add(call, &member_carried, &carried);
}

struct carry_pass {
    struct call *call;
    const struct board *board;
    const struct period *period;
    struct budget *budget;
    hotshelf_status status;
};

static void carry_member(shm_ref record, void *context)
{
    struct carry_pass *pass = context;
    struct call *call = pass->call;
    if (pass->status)
        return;
    struct bytes name = ranking_peek_key(call->view, &pass->period->standings.ranking, record).name;
    struct member_carried carried;
    carry_through(call->view, pass->board, name, pass->period->number, call->now_ms, &carried);
    pass->budget->spent += TASK_FACT_WORK;
    if (!carry_is_empty(&carried))
        pass->status = writer_emit(call, HEAP_GROW, &member_carried, &carried);
}

static hotshelf_status narrow_range(struct call *call, const struct board *board, int64_t first)
{
    struct uncarried_changed fact = {board_name(board), {first, board->uncarried.last}};
    if (first > board->uncarried.last)
        fact.range = (struct period_range){UNSET, UNSET};
    hotshelf_status status = writer_emit(call, HEAP_UPKEEP, &uncarried_changed, &fact);
    if (!status && fact.range.first == UNSET)
        future_complete(call->writer, NULL);
    return status;
}

/* Its place within a period is not logged: after a restart, or on another node, that begins again.
 */
static hotshelf_status advance(struct call *call, const struct board *board, struct budget *budget)
{
    struct heap *heap = &call->writer->state.heap;
    const struct period *period = period_peek_from(heap, board, board->uncarried.first);
    budget->spent += TASK_FACT_WORK;
    if (!period || period->number != board->uncarried.first)
        return narrow_range(call, board, period ? period->number : UNSET);
    struct carry_pass pass = {call, board, period, budget};
    uint32_t cursor = index_scan(call->view, &period->standings.ranking.members,
                                 board->carry_cursor, carry_member, &pass);
    if (pass.status || cursor == 0)
        return pass.status ? pass.status : narrow_range(call, board, period->number + 1);
    hotshelf_status status = writer_step(call, HEAP_DELETE);
    if (!status)
        board_edit(heap, board)->carry_cursor = cursor;
    call->writer->effort += !status; /* this is progress, even if no member had anything to carry */
    return status;
}

/* Memory may stay full for good, so those who wait for the task must then be told. */
static hotshelf_status step(struct call *call, struct budget *budget)
{
    hotshelf_status status = advance(call, board_first_due(call->writer, BOARD_TASK_CARRY), budget);
    if (status != HOTSHELF_OOM)
        return status;
    board_private_of(call->writer)->carry_rest =
        (struct task_rest){call->now_ms + REST_MS, call->root->time_ms};
    future_complete(call->writer, NULL);
    return HOTSHELF_OK;
}

static int64_t next_due_ms(struct writer *writer)
{
    int64_t due_ms = board_first_due_ms(writer, BOARD_TASK_CARRY);
    const struct task_rest *rest = &board_private_of(writer)->carry_rest;
    bool has_gone_back = writer->state.root->time_ms < rest->stored_ms;
    return has_gone_back ? due_ms : MAX(due_ms, rest->until_ms);
}

hotshelf_status carry_catch_up(struct call *call, const struct board *board)
{
    if (board->uncarried.first == UNSET)
        return HOTSHELF_OK;
    hotshelf_status status = writer_step(call, HEAP_GROW);
    if (status)
        return status;
    /* Work that has not begun may be an EXEC's own, which is undone if that waits. */
    if (call->request->wait || board->carry_cursor != 0) {
        board_private_of(call->writer)->carry_rest = (struct task_rest){0};
        return future_await(call);
    }
    for (struct budget budget = BUDGET_UNLIMITED; !status && board->uncarried.first != UNSET;
         reply_yield(call->reply))
        status = advance(call, board, &budget);
    return status;
}

const struct task carry_task = {
    .priority = TASK_NORMAL,
    .due_ms = next_due_ms,
    .step = step,
    .completes_futures = true,
};
