#include "engine/domains/board/model/board_facts.h"

#include "engine/domains/board/model/freeze.h"
#include "engine/domains/board/model/null_score_upgrade.h"
#include "engine/domains/board/model/period.h"
#include "engine/domains/board/model/producer.h"
#include "engine/domains/board/model/rerank.h"
#include "engine/domains/board/model/window.h"
#include "shm/containers/lazy_free.h"

static struct board *add_board(struct state *state, struct bytes name)
{
    shm_ref ref;
    struct board *board = text_alloc(&state->heap, sizeof *board, name, &ref);
    index_insert(&state->heap, &state_edit_root(state)->boards, name, ref);
    tree_insert(&state->heap, &board_edit_lists(state)->by_name, &(struct tree_key){.name = name},
                ref);
    producers_init(board);
    for (size_t task = 0; task < BOARD_TASKS; task++)
        board->deadlines[task] = UNSET;
    return board;
}

static bool set_metrics(struct heap *heap, struct board *board, const struct board_defined *fact)
{
    size_t count = (size_t)__builtin_popcount(fact->folds.given);
    if (fact->folds.given != (1U << count) - 1 || fact->steps_ms.given != fact->windows_ms.given)
        return false;
    struct metric *metrics = heap_alloc(heap, count * sizeof *metrics, &board->metrics);
    board->metric_count = (uint8_t)count;
    board->windowed_count = board->last_count = 0;
    struct bytes names = fact->metrics;
    for (size_t i = 0; i < count; i++) {
        struct bytes name;
        if (!next_in_commas(&names, &name) || name.size > METRIC_NAME_MAX)
            return false;
        metrics[i] = (struct metric){.fold = (uint8_t)fact->folds.each[i],
                                     .slot = (uint8_t)(i - board->windowed_count),
                                     .name_size = (uint8_t)name.size};
        bytes_copy(metrics[i].name, name);
        if (fact->windows_ms.given >> i & 1) {
            metrics[i].window_ms = fact->windows_ms.each[i];
            metrics[i].step_ms = fact->steps_ms.each[i];
            metrics[i].slot = board->windowed_count++;
        }
    }
    for (struct metric *each = metrics; each < metrics + count; each++)
        if (each->fold == METRIC_LAST)
            each->time_slot = (uint8_t)(board_plain_count(board) + board->last_count++);
    return count > 0;
}

/* Frees what a new definition replaces. */
static void free_schema(struct state *state, const struct board *board)
{
    heap_free(&state->heap, board->metrics);
    heap_free(&state->heap, board->zone);
    windows_free_lazily(state, board);
}

static bool apply_defined(struct state *state, const void *data)
{
    const struct board_defined *fact = data;
    struct heap *heap = &state->heap;
    const struct board *old = board_named(state, fact->board);
    if (old && (old->periods.count > 0 || old->rerank))
        return false;
    if (old)
        free_schema(state, old);
    struct board *board = old ? board_edit(heap, old) : add_board(state, fact->board);
    board->order = (uint8_t)fact->order;
    board->ties = (uint8_t)fact->ties;
    board->scale = (uint8_t)fact->scale;
    board->unit = (uint8_t)fact->unit;
    text_alloc(heap, 0, fact->zone, &board->zone);
    board->is_zoned = !bytes_equal(fact->zone, BYTES("UTC"));
    board->span = fact->span;
    board->closed_through = fact->closed_through;
    board->forgotten_through = fact->forgotten_through;
    if (!set_metrics(heap, board, fact) ||
        !settings_set(heap, &board->settings, board, &fact->settings))
        return false;
    windows_init(heap, board);
    null_upgrade_discard(state, board);
    if (fact->has_null_scores == UNSET && board->order == BOARD_ASCENDING)
        null_upgrade_schedule(state, board);
    periods_set_deadline(state, board);
    return true;
}

static const struct fact_field defined_fields[] = {
    FACT_NAME(struct board_defined, board),
    FACT_NUMBER(struct board_defined, order, 0, BOARD_ASCENDING),
    FACT_NUMBER(struct board_defined, ties, 0, BOARD_TIES_SHARED),
    FACT_NUMBER(struct board_defined, scale, 0, SCALE_MAX),
    FACT_TEXT(struct board_defined, metrics),
    FACT_NUMBERS(struct board_defined, folds, 0, METRIC_MIN),
    FACT_NUMBERS(struct board_defined, windows_ms, 1, DURATION_MAX_MS),
    FACT_NUMBERS(struct board_defined, steps_ms, 1, DURATION_MAX_MS),
    SETTINGS_FIELDS(struct board_defined),
    FACT_NUMBER(struct board_defined, unit, 0, PERIOD_NONE),
    FACT_NAME(struct board_defined, zone),
    SPAN_FIELDS(struct board_defined),
    FACT_NUMBER(struct board_defined, closed_through, PERIOD_MIN, PERIOD_MAX),
    FACT_NUMBER(struct board_defined, forgotten_through, PERIOD_MIN, PERIOD_MAX),
    FACT_OPTIONAL(struct board_defined, has_null_scores, 1, 1),
};

const struct fact_type board_defined = {
    .code = 0x30,
    FIELDS(defined_fields),
    .apply = apply_defined,
};

static bool apply_tuned(struct state *state, const void *data)
{
    const struct board_tuned *fact = data;
    const struct board *found = board_named(state, fact->board);
    if (!found)
        return false;
    struct heap *heap = &state->heap;
    struct board *board = board_edit(heap, found);
    if (!settings_set(heap, &board->settings, board, &fact->settings) ||
        !rerank_switch(state, board))
        return false;
    periods_copy_formula(heap, board);
    board->closed_through = fact->closed_through;
    periods_set_deadline(state, board);
    return true;
}

static const struct fact_field tuned_fields[] = {
    FACT_NAME(struct board_tuned, board),
    SETTINGS_FIELDS(struct board_tuned),
    FACT_NUMBER(struct board_tuned, closed_through, PERIOD_MIN, PERIOD_MAX),
};

const struct fact_type board_tuned = {
    .code = 0x32,
    FIELDS(tuned_fields),
    .apply = apply_tuned,
};

static bool apply_dropped(struct state *state, const void *data)
{
    struct bytes name = ((const struct board_dropped *)data)->board;
    const struct board *board = board_named(state, name);
    if (!board)
        return false;
    struct heap *heap = &state->heap;
    rerank_discard(state, board);
    null_upgrade_discard(state, board);
    for (enum board_task task = 0; task < BOARD_TASKS; task++)
        board_set_deadline(state, board, task, UNSET);
    periods_free_lazily(heap, board);
    lazy_free_index(heap, &board->producers, heap_free);
    frozen_free_lazily(heap, board);
    scoring_free(heap, &board->settings.scoring);
    free_schema(state, board);
    shm_ref ref = board_ref(heap, board);
    tree_remove(heap, &board_edit_lists(state)->by_name, &(struct tree_key){.name = name}, ref);
    index_remove(heap, &state_edit_root(state)->boards, name, ref);
    heap_free(heap, ref);
    return true;
}

static const struct fact_field dropped_fields[] = {FACT_NAME(struct board_dropped, board)};

const struct fact_type board_dropped = {
    .code = 0x33,
    FIELDS(dropped_fields),
    .apply = apply_dropped,
};
