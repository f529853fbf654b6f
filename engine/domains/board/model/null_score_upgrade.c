#include "engine/domains/board/model/null_score_upgrade.h"

void null_upgrade_schedule(struct state *state, const struct board *board)
{
    struct heap *heap = &state->heap;
    struct null_upgrade *null_upgrade =
        heap_alloc(heap, sizeof *null_upgrade, &board_edit(heap, board)->null_upgrade);
    null_upgrade->period = PERIOD_MIN;
    board_set_deadline(state, board, BOARD_TASK_RESCORE, 0);
}

void null_upgrade_discard(struct state *state, const struct board *board)
{
    if (!board->null_upgrade)
        return;
    heap_free(&state->heap, board->null_upgrade);
    board_edit(&state->heap, board)->null_upgrade = 0;
    board_set_deadline(state, board, BOARD_TASK_RESCORE, UNSET);
}

static bool apply_done(struct state *state, const void *data)
{
    const struct board *board = board_named(state, ((const struct board_fact *)data)->board);
    if (!board || !board->null_upgrade)
        return false;
    null_upgrade_discard(state, board);
    return true;
}

const struct fact_type null_upgrade_done = {
    .code = 0x3f,
    FIELDS(board_fact_fields),
    .apply = apply_done,
};

void null_upgrade_check(struct audit *audit, const struct board *board)
{
    audit_that(audit, !board->null_upgrade == (board->deadlines[BOARD_TASK_RESCORE] == UNSET),
               "a rescoring has no deadline");
    if (board->null_upgrade)
        audit_claim(audit, board->null_upgrade, sizeof(struct null_upgrade));
}
