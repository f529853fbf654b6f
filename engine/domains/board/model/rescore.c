#include "engine/domains/board/model/rescore.h"

#include "engine/core/writer.h"
#include "engine/domains/board/model/member.h"
#include "engine/tasks/scheduler.h"

/* A scan of an index holds for any index of the same names, so a re-ranking cannot upset it. */
struct rescore {
    int64_t period;
    uint32_t cursor;
};

void rescore_owe(struct state *state, const struct board *board)
{
    struct heap *heap = &state->heap;
    struct rescore *rescore = heap_alloc(heap, sizeof *rescore, &board_edit(heap, board)->rescore);
    rescore->period = PERIOD_MIN;
    board_set_deadline(state, board, BOARD_RESCORE, 0);
}

void rescore_discard(struct state *state, const struct board *board)
{
    if (!board->rescore)
        return;
    heap_free(&state->heap, board->rescore);
    board_edit(&state->heap, board)->rescore = 0;
    board_set_deadline(state, board, BOARD_RESCORE, UNSET);
}

struct rescore_done {
    struct bytes board;
};

static bool apply_done(struct state *state, const void *data)
{
    const struct board *board = board_named(state, ((const struct rescore_done *)data)->board);
    if (!board || !board->rescore)
        return false;
    rescore_discard(state, board);
    return true;
}

static const struct fact_field done_fields[] = {FACT_NAME(struct rescore_done, board)};

const struct fact_type rescore_done = {0x3f, FIELDS(done_fields), apply_done};

struct pass {
    struct call *call;
    struct seat seat;
    struct budget *budget;
    hotshelf_status status;
};

/* The fact moves the member in its trees, and leaves the index that is being scanned alone. */
static void rescore_member(shm_ref record, void *context)
{
    struct pass *pass = context;
    struct call *call = pass->call;
    struct seat *seat = &pass->seat;
    if (pass->status)
        return;
    seat->member =
        ranking_member_at(&call->writer->state.heap, &seat->period->standings.ranking, record);
    pass->budget->spent += TASK_FACT_WORK * formula_effort(seat_formula(call->view, seat));
    struct member_scored fact;
    if (member_is_scored_right(call->view, seat, &fact))
        return;
    fact.tie = (int64_t)seat->member.key.number; /* as in a re-ranking, ties keep their order */
    pass->status = writer_emit(call, HEAP_UPKEEP, &member_scored, &fact);
}

static hotshelf_status run_due(struct call *call, struct budget *budget)
{
    struct heap *heap = &call->writer->state.heap;
    const struct board *board = board_first_due(&call->writer->state, BOARD_RESCORE);
    struct rescore next = *(const struct rescore *)heap_peek(heap, board->rescore);
    shm_ref ref = period_from(call->view, board, next.period);
    budget->spent += TASK_FACT_WORK;
    if (!ref)
        return writer_emit(call, HEAP_DELETE, &rescore_done,
                           &(struct rescore_done){board_name(board)});
    const struct period *period = heap_peek(heap, ref);
    struct pass pass = {call, .budget = budget};
    seat_in_period(&pass.seat, call->view, board, period->number);
    uint32_t cursor = period->number == next.period ? next.cursor : 0;
    next.cursor = period->scoring.is_nullable || board->rerank
                      ? index_scan(call->view, &period->standings.ranking.members, cursor,
                                   rescore_member, &pass)
                      : 0;
    next.period = period->number + (next.cursor == 0);
    hotshelf_status status = pass.status ? pass.status : writer_step(call, HEAP_DELETE);
    if (!status)
        *(struct rescore *)heap_edit(heap, board->rescore) = next;
    return status;
}

static int64_t next_due_ms(struct writer *writer)
{
    return board_first_due_ms(&writer->state, BOARD_RESCORE);
}

const struct task rescore_task = {
    .priority = TASK_NORMAL,
    .due_ms = next_due_ms,
    .step = run_due,
};

void rescore_check(struct audit *audit, const struct board *board)
{
    audit_that(audit, !board->rescore == (board->deadlines[BOARD_RESCORE] == UNSET),
               "a rescoring has no deadline");
    if (board->rescore)
        audit_claim(audit, board->rescore, sizeof(struct rescore));
}
