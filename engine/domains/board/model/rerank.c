#include "engine/domains/board/model/rerank.h"

static bool apply_begun(struct state *state, const void *data)
{
    const struct rerank_begun *fact = data;
    struct heap *heap = &state->heap;
    const struct board *board = board_named(state, fact->board);
    if (!board || board->rerank)
        return false;
    struct rerank *rerank = heap_alloc(heap, sizeof *rerank, &board_edit(heap, board)->rerank);
    rerank->number = ++board_edit_lists(state)->last_rerank;
    board_set_deadline(state, board, BOARD_TASK_RERANK, state->root->time_ms);
    return settings_set(heap, &rerank->settings, board, &fact->settings);
}

static const struct fact_field begun_fields[] = {
    FACT_NAME(struct rerank_begun, board),
    SETTINGS_FIELDS(struct rerank_begun),
};

const struct fact_type rerank_begun = {
    .code = 0x3a,
    FIELDS(begun_fields),
    .apply = apply_begun,
};

static bool apply_copied(struct state *state, const void *data)
{
    const struct rerank_copied *fact = data;
    struct member_ref member;
    if (!member_of_fact(state, fact->hint, fact->board, fact->period, fact->member, &member) ||
        !member.ranked.record || !rerank_scoring(&state->heap.latest, member.board, fact->period))
        return false;
    struct period *period = heap_edit(&state->heap, member.period_ref);
    standings_mirror(&state->heap, &period->reranked, &period->standings, &member.ranked,
                     board_flip(member.board, fact->score));
    return true;
}

static const struct fact_field copied_fields[] = {
    FACT_NAME(struct rerank_copied, board),
    FACT_NAME(struct rerank_copied, member),
    FACT_NUMBER(struct rerank_copied, period, PERIOD_MIN, PERIOD_MAX),
    FACT_NUMBER(struct rerank_copied, score, INT64_MIN, INT64_MAX),
};

const struct fact_type rerank_copied = {
    .code = 0x3b,
    FIELDS(copied_fields),
    .apply = apply_copied,
};

static bool is_copied_whole(const struct period *period)
{
    return period->reranked.ranking.order.count == period->standings.ranking.order.count;
}

const struct period *rerank_find_unfinished(struct heap *heap, const struct board *board)
{
    shm_ref ref;
    for (int64_t from = board->span.number; (ref = period_from(&heap->latest, board, from));) {
        const struct period *period = heap_peek(heap, ref);
        if (!is_copied_whole(period))
            return period;
        from = period->number + 1;
    }
    return NULL;
}

static void finish(struct state *state, const struct board *board, bool swap)
{
    struct heap *heap = &state->heap;
    heap_settle(heap);
    shm_ref ref;
    for (int64_t from = board->span.number; (ref = period_from(&heap->latest, board, from));) {
        struct period *period = heap_edit(heap, ref);
        if (swap) {
            struct standings old = period->standings;
            period->standings = period->reranked;
            period->reranked = old;
        }
        standings_free_lazily(heap, &period->reranked);
        from = period->number + 1;
    }
    scoring_free(heap, &((const struct rerank *)heap_peek(heap, board->rerank))->settings.scoring);
    heap_free(heap, board->rerank);
    board_edit(heap, board)->rerank = 0;
    board_set_deadline(state, board, BOARD_TASK_RERANK, UNSET);
}

bool rerank_switch(struct state *state, const struct board *board)
{
    if (board->rerank && rerank_find_unfinished(&state->heap, board))
        return false;
    if (board->rerank)
        finish(state, board, true);
    return true;
}

void rerank_discard(struct state *state, const struct board *board)
{
    if (board->rerank)
        finish(state, board, false);
}

static bool apply_aborted(struct state *state, const void *data)
{
    const struct board *board = board_named(state, ((const struct rerank_aborted *)data)->board);
    if (!board || !board->rerank)
        return false;
    rerank_discard(state, board);
    return true;
}

static const struct fact_field aborted_fields[] = {FACT_NAME(struct rerank_aborted, board)};

const struct fact_type rerank_aborted = {
    .code = 0x3c,
    FIELDS(aborted_fields),
    .apply = apply_aborted,
};

void rerank_check(struct audit *audit, const struct board *board)
{
    audit_that(audit, !board->rerank == (board->deadlines[BOARD_TASK_RERANK] == UNSET),
               "a re-ranking has no deadline");
    const struct rerank *rerank =
        board->rerank ? audit_claim(audit, board->rerank, sizeof *rerank) : NULL;
    if (rerank)
        scoring_check(audit, &rerank->settings.scoring);
}
