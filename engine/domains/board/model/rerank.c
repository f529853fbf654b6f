#include "engine/domains/board/model/rerank.h"

bool rerank_score(struct view *view, const struct member_ref *member,
                  const struct metric_values *values, int64_t *score)
{
    const struct board *board = member->board;
    struct metric_values widened = {values->recorded};
    memcpy(widened.each, values->each, board->schema.metric_count * sizeof *values->each);
    return metric_values_score(&widened, view, rerank_scoring(view, board, member->period_number),
                               board->scale, score);
}

static bool apply_begun(struct state *state, const void *data)
{
    const struct rerank_begun *fact = data;
    struct heap *heap = &state->heap;
    const struct board *board = board_named(state, fact->board);
    if (!board || board_has_shadow(board))
        return false;
    struct metric_names names;
    struct schema_given schema = fact->schema;
    if (!schema.names.data)
        schema_describe(&heap->latest, &board->schema, &names, &schema);
    struct rerank *rerank = heap_alloc(heap, sizeof *rerank, &board_edit(heap, board)->rerank);
    if (!schema_is_prefix(&heap->latest, &board->schema, &schema) ||
        !schema_set(heap, &rerank->schema, &schema))
        return false;
    shadow_begin(state, board, rerank->schema.slot_count);
    return settings_set(heap, &rerank->settings, board->order, &rerank->schema, &fact->settings);
}

static const struct fact_field begun_fields[] = {
    FACT_NAME(struct rerank_begun, board),
    SETTINGS_FIELDS(struct rerank_begun),
    SCHEMA_FIELDS(struct rerank_begun),
};

const struct fact_type rerank_begun = {
    .code = 0x3a,
    FIELDS(begun_fields),
    .apply = apply_begun,
};

void shadow_discard(struct state *state, const struct board *board)
{
    if (!board_has_shadow(board))
        return;
    shadow_end(state, board);
    if (!board->rerank)
        return;
    struct heap *heap = &state->heap;
    const struct rerank *rerank = heap_peek(heap, board->rerank);
    scoring_free(heap, &rerank->settings.scoring);
    schema_free(heap, &rerank->schema);
    heap_free(heap, board->rerank);
    board_edit(heap, board)->rerank = 0;
}

bool rerank_switch(struct state *state, const struct board *board)
{
    struct heap *heap = &state->heap;
    if (!board->rerank || shadow_find_unfinished(heap, board))
        return !board_has_shadow(board);
    heap_settle(heap);
    shm_ref ref;
    for (int64_t from = board->span.number; (ref = period_from(&heap->latest, board, from));) {
        struct period *period = heap_edit(heap, ref);
        struct standings old = period->standings;
        period->standings = period->shadow;
        period->shadow = old;
        from = period->number + 1;
    }
    shadow_discard(state, board);
    return true;
}

static bool apply_aborted(struct state *state, const void *data)
{
    const struct board *board = board_named(state, ((const struct board_fact *)data)->board);
    if (!board || !board_has_shadow(board))
        return false;
    shadow_discard(state, board);
    return true;
}

const struct fact_type shadow_aborted = {
    .code = 0x3c,
    FIELDS(board_fact_fields),
    .apply = apply_aborted,
};

void rerank_check(struct audit *audit, const struct board *board)
{
    audit_that(audit, (board->rerank != 0) + (board->freezing != UNSET) == board_has_shadow(board),
               "a shadow's deadline is not that of one job");
    const struct rerank *rerank =
        board->rerank ? audit_claim(audit, board->rerank, sizeof *rerank) : NULL;
    if (rerank) {
        scoring_check(audit, &rerank->settings.scoring);
        schema_check(audit, &rerank->schema);
    }
}
