#include "engine/domains/board/model/freeze.h"

#include "engine/domains/board/model/shadow.h"

bool frozen_has(struct view *view, const struct board *board, struct bytes member)
{
    const struct frozen *frozen = board->frozen ? view_peek(view, board->frozen) : NULL;
    return frozen && index_find(view, &frozen->standings.ranking.members, member);
}

void frozen_free_lazily(struct heap *heap, const struct board *board)
{
    if (!board->frozen)
        return;
    struct frozen *frozen = heap_edit(heap, board->frozen);
    standings_free_lazily(heap, &frozen->standings);
    schema_free(heap, &frozen->schema);
    heap_free(heap, board->frozen);
    board_edit(heap, board)->frozen = 0;
}

void frozen_check(struct audit *audit, const struct board *board)
{
    const struct frozen *frozen =
        board->frozen ? audit_claim(audit, board->frozen, sizeof *frozen) : NULL;
    if (frozen) {
        schema_check(audit, &frozen->schema);
        standings_check(audit, &frozen->standings);
    }
}

/* Null if there are `metrics`, and they are not sound. */
static struct frozen *pin_afresh(struct heap *heap, const struct board *board, struct bytes metrics)
{
    frozen_free_lazily(heap, board);
    struct frozen *frozen = heap_alloc(heap, sizeof *frozen, &board_edit(heap, board)->frozen);
    frozen->period = UNSET;
    return !metrics.data || schema_set_flat(heap, &frozen->schema, metrics) ? frozen : NULL;
}

/* Top rows */

static bool apply_changed(struct state *state, const void *data)
{
    const struct freeze_changed *fact = data;
    struct heap *heap = &state->heap;
    const struct board *board = board_named(state, fact->board);
    if (!board)
        return false;
    if (fact->member.data) {
        struct frozen *frozen = board->frozen ? heap_edit(heap, board->frozen) : NULL;
        return fact->frozen && frozen &&
               standings_remove_named(heap, &frozen->standings, fact->member);
    }
    if (!fact->frozen) {
        frozen_free_lazily(heap, board);
        return true;
    }
    struct frozen *frozen = pin_afresh(heap, board, fact->metrics);
    if (!frozen)
        return false;
    frozen->rows_period = fact->period;
    frozen->unit = fact->unit == UNSET ? PERIOD_NONE : (uint8_t)fact->unit;
    standings_init(&frozen->standings, TREE_TIES_BY_NUMBER, frozen->schema.metric_count + 1U);
    return true;
}

static const struct fact_field changed_fields[] = {
    FACT_NAME(struct freeze_changed, board),
    FACT_NUMBER(struct freeze_changed, frozen, 0, 1),
    FACT_OPTIONAL_NAME(struct freeze_changed, member),
    FACT_TEXT(struct freeze_changed, metrics),
    FACT_OPTIONAL(struct freeze_changed, period, PERIOD_STAGED + 1, PERIOD_MAX),
    FACT_OPTIONAL(struct freeze_changed, unit, 0, PERIOD_NONE),
};

const struct fact_type freeze_changed = {
    .code = 0x3d,
    FIELDS(changed_fields),
    .apply = apply_changed,
};

static bool apply_row_added(struct state *state, const void *data)
{
    const struct frozen_row_added *fact = data;
    struct heap *heap = &state->heap;
    const struct board *board = board_named(state, fact->board);
    if (!board || !board->frozen || frozen_has(&heap->latest, board, fact->member))
        return false;
    struct frozen *frozen = heap_edit(heap, board->frozen);
    size_t count = frozen->schema.metric_count;
    if (frozen->period != UNSET || fact->values.given >> count)
        return false;
    frozen->scale = (uint8_t)fact->scale;
    frozen->is_nullable = fact->is_nullable != UNSET;
    struct member_metrics row = {.recorded = (uint16_t)fact->values.given};
    for (size_t i = 0; i < count; i++)
        row.slots[i] = row.recorded >> i & 1 ? fact->values.each[i] : 0;
    row.slots[count] = fact->score;
    struct tree_key key = {fact->rank, frozen->standings.ranking.order.highest_number + 1,
                           fact->member};
    standings_put_whole(heap, &frozen->standings, &key, (struct bytes){0}, &row, count + 1);
    return true;
}

static const struct fact_field row_added_fields[] = {
    FACT_NAME(struct frozen_row_added, board),
    FACT_NAME(struct frozen_row_added, member),
    FACT_NUMBER(struct frozen_row_added, rank, 1, UINT32_MAX),
    FACT_NUMBER(struct frozen_row_added, score, INT64_MIN, INT64_MAX),
    FACT_NUMBER(struct frozen_row_added, scale, 0, SCALE_MAX),
    FACT_OPTIONAL(struct frozen_row_added, is_nullable, 1, 1),
    FACT_NUMBERS(struct frozen_row_added, values, INT64_MIN, INT64_MAX),
};

const struct fact_type frozen_row_added = {
    .code = 0x3e,
    FIELDS(row_added_fields),
    .apply = apply_row_added,
};

void frozen_describe_row(struct view *view, const struct board *board, shm_ref record,
                         struct frozen_row_added *row)
{
    const struct frozen *frozen = view_peek(view, board->frozen);
    const struct ranking *rows = &frozen->standings.ranking;
    struct tree_key key = ranking_peek_key(view, rows, record);
    struct member_metrics copy;
    const struct member_metrics *pinned = standings_metrics(view, rows, record, &copy);
    *row = (struct frozen_row_added){.board = board_name(board),
                                     .member = key.name,
                                     .rank = key.score,
                                     .score = pinned->slots[frozen->schema.metric_count],
                                     .scale = frozen->scale,
                                     .is_nullable = frozen->is_nullable ? 1 : UNSET,
                                     .values.given = pinned->recorded};
    memcpy(row->values.each, pinned->slots, frozen->schema.metric_count * sizeof *pinned->slots);
}

/* A whole period */

static bool apply_begun(struct state *state, const void *data)
{
    const struct freeze_begun *fact = data;
    const struct board *board = board_named(state, fact->board);
    if (!board || board_has_shadow(board))
        return false;
    board_edit(&state->heap, board)->freezing = fact->period;
    shadow_begin(state, board, board->schema.metric_count);
    return true;
}

static const struct fact_field begun_fields[] = {
    FACT_NAME(struct freeze_begun, board),
    FACT_NUMBER(struct freeze_begun, period, PERIOD_STAGED + 1, PERIOD_MAX),
};

const struct fact_type freeze_begun = {
    .code = 0x01,
    FIELDS(begun_fields),
    .apply = apply_begun,
};

struct frozen *frozen_begin_period(struct state *state, const struct period_frozen *record)
{
    const struct board *board = board_named(state, record->board);
    struct frozen *frozen =
        board && record->metrics.data ? pin_afresh(&state->heap, board, record->metrics) : NULL;
    if (!frozen)
        return NULL;
    frozen->period = record->period;
    frozen->order = (uint8_t)record->order;
    frozen->ties = (uint8_t)record->ties;
    frozen->scale = (uint8_t)record->scale;
    frozen->unit = (uint8_t)record->unit;
    frozen->is_nullable = record->is_nullable;
    standings_init(&frozen->standings, board_tree_ties(frozen->ties), frozen->schema.metric_count);
    return frozen;
}

static bool apply_period_frozen(struct state *state, const void *data)
{
    const struct period_frozen *fact = data;
    struct heap *heap = &state->heap;
    const struct board *board = board_named(state, fact->board);
    shm_ref ref = board ? period_find(&heap->latest, board, fact->period) : 0;
    if (!ref || board->freezing != fact->period || shadow_find_unfinished(heap, board) ||
        fact->ties != board->ties)
        return false;
    struct frozen *frozen = frozen_begin_period(state, fact);
    if (!frozen || frozen->schema.metric_count != board->shadow_slots)
        return false;
    heap_settle(heap);
    struct period *period = heap_edit(heap, ref);
    struct standings empty = frozen->standings;
    frozen->standings = period->shadow;
    period->shadow = empty;
    shadow_end(state, board);
    return true;
}

const struct fact_field period_frozen_fields[] = {
    FACT_NAME(struct period_frozen, board),
    FACT_TEXT(struct period_frozen, metrics),
    FACT_NUMBER(struct period_frozen, period, PERIOD_STAGED + 1, PERIOD_MAX),
    FACT_NUMBER(struct period_frozen, order, 0, BOARD_ASCENDING),
    FACT_NUMBER(struct period_frozen, ties, 0, BOARD_TIES_SHARED),
    FACT_NUMBER(struct period_frozen, scale, 0, SCALE_MAX),
    FACT_NUMBER(struct period_frozen, unit, 0, PERIOD_NONE),
    FACT_NUMBER(struct period_frozen, is_nullable, 0, 1),
};

const struct fact_type period_frozen = {
    .code = 0x02,
    FIELDS(period_frozen_fields),
    .apply = apply_period_frozen,
};
