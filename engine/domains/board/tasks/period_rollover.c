#include "engine/domains/board/tasks/period_rollover.h"

#include "engine/core/writer.h"
#include "engine/domains/board/model/board_rows.h"
#include "engine/domains/board/tasks/drop_task.h"

struct calendar period_calendar(struct call *call, const struct board *board)
{
    struct bytes zone = text_peek(&call->writer->state.heap, board->schema.zone);
    return (struct calendar){board->unit, zones_find(&call->writer->state.zones, zone),
                             board->span.offset_ms, board->shift_ms};
}

static hotshelf_status emit_ended(struct call *call, const struct fact_type *type,
                                  const struct board *board, const struct period *period)
{
    return writer_emit(call, type == &period_forgotten ? HEAP_DELETE : HEAP_UPKEEP, type,
                       &(struct period_ended){board_name(board), period->number, board->unit,
                                              period->standings.ranking.order.count});
}

/* The period that is due to be forgotten, if its rows must first be sent to a mirror. */
static const struct period *period_to_send(struct state *state, const struct board *board)
{
    const struct period *period =
        changes_are_wanted(state) ? period_due_to_forget(&state->heap, board) : NULL;
    return period && period_is_owed(state, period) ? period : NULL;
}

/* Only the task sends rows, so a period that waits for that is nothing for a command to do. */
static bool has_due_fact(struct call *call, const struct board *board)
{
    struct state *state = &call->writer->state;
    if (board->deadlines[BOARD_TASK_ROLLOVER] > call->now_ms)
        return false;
    int64_t closing_ms = period_closes_ms(board, period_next_to_close(&state->heap, board));
    return !period_to_send(state, board) || MIN(board->span.ends_ms, closing_ms) <= call->now_ms;
}

/* Emits the fact that has_due_fact() has found. */
static hotshelf_status emit_next(struct call *call, const struct board *board)
{
    struct heap *heap = &call->writer->state.heap;
    const struct period *period = period_due_to_forget(heap, board);
    if (period && !period_is_owed(&call->writer->state, period))
        return emit_ended(call, &period_forgotten, board, period);
    period = period_next_to_close(heap, board);
    if (period && period_closes_ms(board, period) < board->span.ends_ms &&
        period->number < board->span.number)
        return emit_ended(call, &period_closed, board, period);
    struct calendar calendar = period_calendar(call, board);
    /* If tzdata has moved a boundary since it was stored, the stored one holds. */
    int64_t number = calendar_number_at(&calendar, call->now_ms);
    struct period_span span = calendar_span(&calendar, MAX(number, board->span.number + 1));
    span.starts_ms = MIN(span.starts_ms, call->now_ms);
    return writer_emit(call, HEAP_UPKEEP, &period_begun,
                       &(struct period_begun){board_name(board), span});
}

/*
 * The engine's time has been brought back to before the current period. Periods beyond the next
 * were filled under the wrong time, so they are forgotten, and will begin empty.
 */
static hotshelf_status rewind_periods(struct call *call, const struct board *board)
{
    struct calendar calendar = period_calendar(call, board);
    struct period_span span = calendar_span(&calendar, calendar_number_at(&calendar, call->now_ms));
    span.starts_ms = MIN(span.starts_ms, call->now_ms);
    struct heap *heap = &call->writer->state.heap;
    hotshelf_status status =
        writer_emit(call, HEAP_UPKEEP, &period_begun,
                    &(struct period_begun){board_name(board), span, .goes_back = 1});
    for (const struct period *period;
         !status && (period = period_peek_from(heap, board, span.number + 2));)
        status = emit_ended(call, &period_forgotten, board, period);
    return status;
}

hotshelf_status periods_catch_up(struct call *call, const struct board *board)
{
    /* A rewind waits until any copying or rescoring has ended. */
    bool is_ahead =
        call->now_ms < board->span.starts_ms && !board_has_shadow(board) && !board->null_upgrade;
    hotshelf_status status = is_ahead ? rewind_periods(call, board) : HOTSHELF_OK;
    while (!status && has_due_fact(call, board))
        status = emit_next(call, board);
    return status;
}

int64_t periods_closed_through(struct call *call, const struct board *board)
{
    struct calendar calendar = period_calendar(call, board);
    int64_t open = calendar_number_at(&calendar, call->now_ms - board->settings.grace_ms);
    const struct period *unannounced = period_next_to_close(&call->writer->state.heap, board);
    open =
        MIN(open, unannounced ? MIN(unannounced->number, board->span.number) : board->span.number);
    return MAX(board->closed_through, open - 1);
}

static int64_t next_due_ms(struct writer *writer)
{
    return board_first_due_ms(writer, BOARD_TASK_ROLLOVER);
}

static hotshelf_status step(struct call *call, struct budget *budget)
{
    struct state *state = &call->writer->state;
    const struct board *board = board_first_due(call->writer, BOARD_TASK_ROLLOVER);
    const struct period *period = period_to_send(state, board);
    budget->spent += TASK_FACT_WORK;
    if (!period || has_due_fact(call, board))
        return emit_next(call, board);
    budget->spent += PERIOD_ROWS_SENT_MAX * TASK_FACT_WORK / 2;
    return writer_emit(call, HEAP_UPKEEP, &period_sent,
                       &(struct period_sent){board_name(board), period->number,
                                             period_next_to_send(state, period)});
}

const struct task period_rollover_task = {
    .priority = TASK_NORMAL,
    .due_ms = next_due_ms,
    .step = step,
};
