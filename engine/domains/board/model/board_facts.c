#include "engine/domains/board/model/board_facts.h"

#include "engine/domains/board/model/board_rows.h"
#include "engine/domains/board/model/carry.h"
#include "engine/domains/board/model/freeze.h"
#include "engine/domains/board/model/null_score_upgrade.h"
#include "engine/domains/board/model/period.h"
#include "engine/domains/board/model/producer.h"
#include "engine/domains/board/model/rerank.h"
#include "engine/domains/board/model/staging.h"
#include "shm/containers/lazy_free.h"

static uint8_t take_meter(struct board_lists *lists)
{
    for (size_t meter = 1; meter < BOARD_METERS; meter++) {
        if (!lists->meters_taken[meter]) {
            lists->meters_taken[meter] = true;
            return (uint8_t)meter;
        }
    }
    return 0;
}

static struct board *add_board(struct state *state, struct bytes name)
{
    shm_ref ref;
    struct board *board = text_alloc(&state->heap, sizeof *board, name, &ref);
    index_insert(&state->heap, &state_edit_root(state)->boards, name, ref);
    tree_insert(&state->heap, &board_edit_lists(state)->by_name, &(struct tree_key){.name = name},
                ref);
    producers_init(board);
    board->meter = take_meter(board_edit_lists(state));
    board->carried.name_offset = sizeof(struct carry);
    board->uncarried = (struct period_range){UNSET, UNSET};
    board->sliding_from = board->freezing = UNSET;
    for (size_t task = 0; task < BOARD_TASKS; task++)
        board->deadlines[task] = UNSET;
    return board;
}

static bool apply_defined(struct state *state, const void *data)
{
    const struct board_defined *fact = data;
    struct heap *heap = &state->heap;
    const struct board *old = board_named(state, fact->board);
    if (old &&
        (old->periods.count > 0 || board_has_shadow(old) ||
         (old->carried.count > 0 && !schema_is_prefix(&heap->latest, &old->schema, &fact->schema))))
        return false;
    struct board *board = old ? board_edit(heap, old) : add_board(state, fact->board);
    staging_discard(state, board);
    board->order = (uint8_t)fact->order;
    board->ties = (uint8_t)fact->ties;
    board->scale = (uint8_t)fact->scale;
    board->unit = (uint8_t)fact->unit;
    board->shift_ms = fact->shift_ms == UNSET ? 0 : fact->shift_ms;
    board->span = fact->span;
    board->closed_through = fact->closed_through;
    board->forgotten_through = fact->forgotten_through;
    if (!schema_set(heap, &board->schema, &fact->schema) ||
        !settings_set(heap, &board->settings, board->order, &board->schema, &fact->settings))
        return false;
    null_upgrade_discard(state, board);
    if (fact->has_null_scores == UNSET && board->order == BOARD_ASCENDING)
        null_upgrade_schedule(state, board);
    periods_set_deadline(state, board);
    board_note_change(state, board);
    return true;
}

static const struct fact_field defined_fields[] = {
    FACT_NAME(struct board_defined, board),
    FACT_NUMBER(struct board_defined, order, 0, BOARD_ASCENDING),
    FACT_NUMBER(struct board_defined, ties, 0, BOARD_TIES_SHARED),
    FACT_NUMBER(struct board_defined, scale, 0, SCALE_MAX),
    SCHEMA_METRIC_FIELDS(struct board_defined),
    SETTINGS_FIELDS(struct board_defined),
    FACT_NUMBER(struct board_defined, unit, 0, PERIOD_NONE),
    FACT_NAME(struct board_defined, schema.zone),
    SPAN_FIELDS(struct board_defined),
    FACT_NUMBER(struct board_defined, closed_through, PERIOD_MIN, PERIOD_MAX),
    FACT_NUMBER(struct board_defined, forgotten_through, PERIOD_MIN, PERIOD_MAX),
    FACT_OPTIONAL(struct board_defined, has_null_scores, 1, 1),
    SCHEMA_CARRIED_FIELD(struct board_defined),
    FACT_OPTIONAL(struct board_defined, shift_ms, 0, 28 * DAY_MS),
};

const struct fact_type board_defined = {
    .code = 0x30,
    FIELDS(defined_fields),
    .apply = apply_defined,
};

/* With its first CARRY metric, a board starts to carry the groups that its members have. */
static bool add_metrics(struct state *state, struct board *board, const struct schema_given *given)
{
    bool carried_before = board->schema.carried;
    if (!schema_is_prefix(&state->heap.latest, &board->schema, given) ||
        !schema_set(&state->heap, &board->schema, given))
        return false;
    if (board->schema.carried && !carried_before && board->periods.count > 0)
        carry_set_uncarried(state, board,
                            (struct period_range){PERIOD_MIN, board->span.number + 1});
    return true;
}

static bool apply_tuned(struct state *state, const void *data)
{
    const struct board_tuned *fact = data;
    const struct board *found = board_named(state, fact->board);
    if (!found)
        return false;
    struct heap *heap = &state->heap;
    struct board *board = board_edit(heap, found);
    if ((fact->schema.names.data && !add_metrics(state, board, &fact->schema)) ||
        !settings_set(heap, &board->settings, board->order, &board->schema, &fact->settings) ||
        !rerank_switch(state, board))
        return false;
    periods_copy_formula(heap, board);
    board->closed_through = fact->closed_through;
    periods_set_deadline(state, board);
    board_note_change(state, board);
    return true;
}

static const struct fact_field tuned_fields[] = {
    FACT_NAME(struct board_tuned, board),
    SETTINGS_FIELDS(struct board_tuned),
    FACT_NUMBER(struct board_tuned, closed_through, PERIOD_MIN, PERIOD_MAX),
    SCHEMA_FIELDS(struct board_tuned),
};

const struct fact_type board_tuned = {
    .code = 0x32,
    FIELDS(tuned_fields),
    .apply = apply_tuned,
};

static bool apply_dropped(struct state *state, const void *data)
{
    struct bytes name = ((const struct board_fact *)data)->board;
    const struct board *board = board_named(state, name);
    if (!board)
        return false;
    struct heap *heap = &state->heap;
    board_note_drop(state, board);
    shadow_discard(state, board);
    staging_discard(state, board);
    null_upgrade_discard(state, board);
    for (enum board_task task = 0; task < BOARD_TASKS; task++)
        board_set_deadline(state, board, task, UNSET);
    board_recount_sliding(state, board, board->sliding_members, 0);
    lazy_free_tree(heap, &board->periods, period_dispose);
    lazy_free_index(heap, &board->carried, heap_free);
    lazy_free_index(heap, &board->banned, heap_free);
    lazy_free_index(heap, &board->producers, heap_free);
    frozen_free_lazily(heap, board);
    scoring_free(heap, &board->settings.scoring);
    schema_free(heap, &board->schema);
    board_edit_lists(state)->meters_taken[board->meter] = false;
    shm_ref ref = board_ref(heap, board);
    tree_remove(heap, &board_edit_lists(state)->by_name, &(struct tree_key){.name = name}, ref);
    index_remove(heap, &state_edit_root(state)->boards, name, ref);
    heap_free(heap, ref);
    return true;
}

const struct fact_type board_dropped = {
    .code = 0x33,
    FIELDS(board_fact_fields),
    .apply = apply_dropped,
};
