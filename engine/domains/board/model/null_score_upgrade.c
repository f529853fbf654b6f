#include "engine/domains/board/model/null_score_upgrade.h"

void rescore_schedule(struct state *state, const struct board *board)
{
    struct heap *heap = &state->heap;
    struct rescore *rescore = heap_alloc(heap, sizeof *rescore, &board_edit(heap, board)->rescore);
    rescore->period = PERIOD_MIN;
    board_set_deadline(state, board, BOARD_TASK_RESCORE, 0);
}

void rescore_discard(struct state *state, const struct board *board)
{
    if (!board->rescore)
        return;
    heap_free(&state->heap, board->rescore);
    board_edit(&state->heap, board)->rescore = 0;
    board_set_deadline(state, board, BOARD_TASK_RESCORE, UNSET);
}

static bool apply_done(struct state *state, const void *data)
{
    const struct board *board = board_named(state, ((const struct rescore_done *)data)->board);
    if (!board || !board->rescore)
        return false;
    rescore_discard(state, board);
    return true;
}

static const struct fact_field done_fields[] = {FACT_NAME(struct rescore_done, board)};

const struct fact_type rescore_done = {
    .code = 0x3f,
    FIELDS(done_fields),
    .apply = apply_done,
};

void rescore_check(struct audit *audit, const struct board *board)
{
    audit_that(audit, !board->rescore == (board->deadlines[BOARD_TASK_RESCORE] == UNSET),
               "a rescoring has no deadline");
    if (board->rescore)
        audit_claim(audit, board->rescore, sizeof(struct rescore));
}
