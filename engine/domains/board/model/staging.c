#include "engine/domains/board/model/staging.h"

#include "engine/domains/board/model/carry.h"

void staging_discard(struct state *state, const struct board *board)
{
    if (!board->staging)
        return;
    period_dispose(&state->heap, board->staging);
    board_edit(&state->heap, board)->staging = 0;
    board_set_deadline(state, board, BOARD_TASK_STAGING, UNSET);
}

static bool apply_begun(struct state *state, const void *data)
{
    const struct staging_begun *fact = data;
    struct heap *heap = &state->heap;
    const struct board *board = board_named(state, fact->board);
    if (!board)
        return false;
    staging_discard(state, board);
    struct staging *staging =
        text_alloc(heap, sizeof *staging, fact->name, &board_edit(heap, board)->staging);
    period_init(heap, board, &staging->period, PERIOD_STAGED, fact->ends_ms);
    staging->target = fact->target;
    staging->amends = fact->amends;
    board_set_deadline(state, board, BOARD_TASK_STAGING, 0);
    return scoring_set(heap, &staging->period.scoring, board->order, &board->schema, fact->formula);
}

static const struct fact_field begun_fields[] = {
    FACT_NAME(struct staging_begun, board),
    FACT_NAME(struct staging_begun, name),
    FACT_TEXT(struct staging_begun, formula),
    FACT_NUMBER(struct staging_begun, target, PERIOD_STAGED + 1, PERIOD_MAX),
    FACT_OPTIONAL(struct staging_begun, ends_ms, -TIME_MAX_MS, 2 * TIME_MAX_MS),
    FACT_NUMBER(struct staging_begun, amends, 0, 1),
};

const struct fact_type staging_begun = {
    .code = 0x07,
    FIELDS(begun_fields),
    .apply = apply_begun,
};

static bool apply_advanced(struct state *state, const void *data)
{
    const struct staging_advanced *fact = data;
    const struct board *board = board_named(state, fact->board);
    if (!board || !board->staging)
        return false;
    ((struct staging *)heap_edit(&state->heap, board->staging))->rows = fact->rows;
    board_set_deadline(state, board, BOARD_TASK_STAGING, fact->expires_ms);
    return true;
}

static const struct fact_field advanced_fields[] = {
    FACT_NAME(struct staging_advanced, board),
    FACT_NUMBER(struct staging_advanced, rows, 0, INT64_MAX - 1),
    FACT_NUMBER(struct staging_advanced, expires_ms, 0, 2 * TIME_MAX_MS),
};

const struct fact_type staging_advanced = {
    .code = 0x08,
    FIELDS(advanced_fields),
    .apply = apply_advanced,
};

/* The staging gets what the new period began with, and is then discarded as usual. */
static void become_period(struct state *state, const struct board *board)
{
    struct heap *heap = &state->heap;
    struct staging *staging = heap_edit(heap, board->staging);
    struct period *period = period_add(state, board, staging->target, staging->period.ends_ms);
    heap_settle(heap);
    struct period blank = *period;
    period->standings = staging->period.standings;
    period->scoring = staging->period.scoring;
    staging->period.standings = blank.standings;
    staging->period.scoring = blank.scoring;
    if (board->schema.carried)
        carry_set_uncarried(state, board, (struct period_range){period->number, period->number});
}

static bool apply_swapped(struct state *state, const void *data)
{
    struct view *view = &state->heap.latest;
    const struct board *board = board_named(state, ((const struct board_fact *)data)->board);
    const struct staging *staging = board ? staging_of(view, board) : NULL;
    if (!staging || staging_must_wait(board))
        return false;
    shm_ref old = period_find(view, board, staging->target);
    if (old)
        period_remove(state, board, old);
    if (staging->period.standings.ranking.order.count > 0)
        become_period(state, board);
    else if (old)
        period_notify(state, board, staging->target, MIRROR_PERIOD_FOLLOWS);
    staging_discard(state, board);
    return true;
}

const struct fact_type staging_swapped = {
    .code = 0x09,
    FIELDS(board_fact_fields),
    .apply = apply_swapped,
};

static bool apply_dropped(struct state *state, const void *data)
{
    const struct board *board = board_named(state, ((const struct board_fact *)data)->board);
    if (!board || !board->staging)
        return false;
    staging_discard(state, board);
    return true;
}

const struct fact_type staging_dropped = {
    .code = 0x0a,
    FIELDS(board_fact_fields),
    .apply = apply_dropped,
};

void staging_check(struct audit *audit, const struct board *board)
{
    audit_that(audit, !board->staging == (board->deadlines[BOARD_TASK_STAGING] == UNSET),
               "a staged period has no deadline");
    const struct staging *staging =
        board->staging ? text_claim(audit, board->staging, sizeof *staging) : NULL;
    if (staging)
        period_check(audit, &staging->period);
}
