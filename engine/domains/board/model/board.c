#include "engine/domains/board/model/board.h"

#include "engine/domains/board/model/freeze.h"
#include "engine/domains/board/model/period.h"
#include "engine/domains/board/model/producer.h"
#include "engine/domains/board/model/rerank.h"
#include "engine/domains/board/model/rescore.h"
#include "engine/domains/board/model/window.h"
#include "shm/containers/lazy_free.h"

void board_init(struct state *state)
{
    struct root *root = state_edit_root(state);
    root->boards.name_offset = sizeof(struct board);
    struct board_lists *lists = heap_alloc(&state->heap, sizeof *lists, &root->board_lists);
    lists->by_name = (struct tree){.ties = TREE_TIES_BY_NAME, .tie_offset = sizeof(struct board)};
    for (size_t task = 0; task < BOARD_TASKS; task++)
        deadline_index_init(&lists->deadlines[task], sizeof(struct board));
}

const struct board *board_find(struct view *view, const struct root *root, struct bytes name,
                               struct board *copy)
{
    shm_ref ref = index_find(view, &root->boards, name);
    return ref ? view_fetch(view, ref, sizeof *copy, copy) : NULL;
}

static struct board_lists *edit_lists(struct state *state)
{
    return heap_edit(&state->heap, state->root->board_lists);
}

void board_set_deadline(struct state *state, const struct board *board, enum board_task task,
                        int64_t time_ms)
{
    if (board->deadlines[task] == time_ms)
        return;
    struct heap *heap = &state->heap;
    deadline_index_move(heap, &edit_lists(state)->deadlines[task], board_ref(heap, board),
                        board->deadlines[task], time_ms);
    board_edit(heap, board)->deadlines[task] = time_ms;
}

static struct deadline first_deadline(struct state *state, enum board_task task)
{
    const struct board_lists *lists = heap_peek(&state->heap, state->root->board_lists);
    return deadline_index_at(&state->heap.latest, &lists->deadlines[task], 0);
}

const struct board *board_first_due(struct state *state, enum board_task task)
{
    shm_ref ref = first_deadline(state, task).record;
    return ref ? heap_peek(&state->heap, ref) : NULL;
}

int64_t board_first_due_ms(struct state *state, enum board_task task)
{
    return first_deadline(state, task).time;
}

struct bytes metrics_join(const struct metric *metrics, size_t count, struct metric_names *names)
{
    char *end = names->text;
    for (size_t i = 0; i < count; i++) {
        if (i > 0)
            *end++ = ',';
        end = mempcpy(end, metrics[i].name, metrics[i].name_size);
    }
    return (struct bytes){names->text, (size_t)(end - names->text)};
}

void scoring_free(struct heap *heap, const struct scoring *scoring)
{
    if (scoring->formula) {
        heap_free(heap, scoring->formula);
        heap_free(heap, scoring->text);
    }
}

static void find_nulls(struct scoring *scoring, const struct board *board,
                       const struct metric *metrics, const struct formula *formula)
{
    struct formula_traits traits =
        board->order == BOARD_ASCENDING ? formula_traits(formula) : (struct formula_traits){0};
    scoring->required = 0;
    for (size_t i = 0; i < board->metric_count; i++)
        if (metrics[i].fold == METRIC_MIN)
            scoring->required |= (uint16_t)(traits.metrics & 1U << i);
    scoring->is_nullable = traits.divides || scoring->required;
}

bool scoring_set(struct heap *heap, struct scoring *scoring, const struct board *board,
                 struct bytes text)
{
    struct metric_names copy;
    const struct metric *metrics = heap_peek(heap, board->metrics);
    struct bytes names = metrics_join(metrics, board->metric_count, &copy);
    struct formula formula;
    if (!text.data || text.size > FORMULA_TEXT_MAX ||
        formula_compile(text, names, &formula, &(struct refusal){0}))
        return false;
    scoring_free(heap, scoring);
    struct bytes code = formula_bytes(&formula);
    bytes_copy(heap_alloc(heap, code.size, &scoring->formula), code);
    text_alloc(heap, 0, text, &scoring->text);
    find_nulls(scoring, board, metrics, &formula);
    return true;
}

bool terms_set(struct heap *heap, struct terms *terms, const struct board *board,
               const struct terms_given *given)
{
    terms->grace_ms = given->grace_ms;
    terms->keep = given->keep;
    return scoring_set(heap, &terms->scoring, board, given->formula);
}

void scoring_claim(struct audit *audit, const struct scoring *scoring)
{
    text_claim(audit, scoring->formula, 0); /* a formula starts with its size, as text does */
    text_claim(audit, scoring->text, 0);
}

static struct board *add_board(struct state *state, struct bytes name)
{
    shm_ref ref;
    struct board *board = text_alloc(&state->heap, sizeof *board, name, &ref);
    index_insert(&state->heap, &state_edit_root(state)->boards, name, ref);
    tree_insert(&state->heap, &edit_lists(state)->by_name, &(struct tree_key){.name = name}, ref);
    producers_init(&board->producers);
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

/* Frees what follows from a definition. */
static void free_shape(struct heap *heap, const struct board *board)
{
    heap_free(heap, board->metrics);
    heap_free(heap, board->zone);
    windows_free_lazily(heap, board);
}

static bool apply_defined(struct state *state, const void *data)
{
    const struct board_defined *fact = data;
    struct heap *heap = &state->heap;
    const struct board *old = board_named(state, fact->board);
    if (old && (old->periods.count > 0 || old->rerank))
        return false;
    if (old)
        free_shape(heap, old);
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
    if (!set_metrics(heap, board, fact) || !terms_set(heap, &board->terms, board, &fact->terms))
        return false;
    windows_init(heap, board);
    rescore_discard(state, board);
    if (fact->has_null_scores == UNSET && board->order == BOARD_ASCENDING)
        rescore_owe(state, board);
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
    TERMS_FIELDS(struct board_defined),
    FACT_NUMBER(struct board_defined, unit, 0, PERIOD_NONE),
    FACT_NAME(struct board_defined, zone),
    SPAN_FIELDS(struct board_defined),
    FACT_NUMBER(struct board_defined, closed_through, PERIOD_MIN, PERIOD_MAX),
    FACT_NUMBER(struct board_defined, forgotten_through, PERIOD_MIN, PERIOD_MAX),
    FACT_OPTIONAL(struct board_defined, has_null_scores, 1, 1),
};

const struct fact_type board_defined = {0x30, FIELDS(defined_fields), apply_defined};

static bool apply_tuned(struct state *state, const void *data)
{
    const struct board_tuned *fact = data;
    const struct board *found = board_named(state, fact->board);
    if (!found)
        return false;
    struct heap *heap = &state->heap;
    struct board *board = board_edit(heap, found);
    if (!terms_set(heap, &board->terms, board, &fact->terms) || !rerank_switch(state, board))
        return false;
    periods_take_formula(heap, board);
    board->closed_through = fact->closed_through;
    periods_set_deadline(state, board);
    return true;
}

static const struct fact_field tuned_fields[] = {
    FACT_NAME(struct board_tuned, board),
    TERMS_FIELDS(struct board_tuned),
    FACT_NUMBER(struct board_tuned, closed_through, PERIOD_MIN, PERIOD_MAX),
};

const struct fact_type board_tuned = {0x32, FIELDS(tuned_fields), apply_tuned};

static bool apply_dropped(struct state *state, const void *data)
{
    struct bytes name = ((const struct board_dropped *)data)->board;
    const struct board *board = board_named(state, name);
    if (!board)
        return false;
    struct heap *heap = &state->heap;
    rerank_discard(state, board);
    rescore_discard(state, board);
    for (enum board_task task = 0; task < BOARD_TASKS; task++)
        board_set_deadline(state, board, task, UNSET);
    periods_free_lazily(heap, board);
    lazy_free_index(heap, &board->producers, heap_free);
    frozen_free_lazily(heap, board);
    scoring_free(heap, &board->terms.scoring);
    free_shape(heap, board);
    shm_ref ref = board_ref(heap, board);
    tree_remove(heap, &edit_lists(state)->by_name, &(struct tree_key){.name = name}, ref);
    index_remove(heap, &state_edit_root(state)->boards, name, ref);
    heap_free(heap, ref);
    return true;
}

static const struct fact_field dropped_fields[] = {FACT_NAME(struct board_dropped, board)};

const struct fact_type board_dropped = {0x33, FIELDS(dropped_fields), apply_dropped};

struct boards_check {
    const struct board_lists *lists;
    uint32_t deadlines[BOARD_TASKS];
};

static void check_board(struct audit *audit, shm_ref ref, void *context)
{
    struct boards_check *check = context;
    const struct board *board = text_claim(audit, ref, sizeof *board);
    if (!board)
        return;
    audit_claim(audit, board->metrics, board->metric_count * sizeof(struct metric));
    text_claim(audit, board->zone, 0);
    scoring_claim(audit, &board->terms.scoring);
    rerank_check(audit, board);
    rescore_check(audit, board);
    frozen_check(audit, board);
    producers_check(audit, &board->producers);
    windows_check(audit, board);
    periods_check(audit, board);
    for (size_t task = 0; task < BOARD_TASKS; task++) {
        if (board->deadlines[task] == UNSET)
            continue;
        check->deadlines[task]++;
        deadline_index_check_record(audit, &check->lists->deadlines[task],
                                    (struct deadline){board->deadlines[task], ref});
    }
}

void board_check(struct audit *audit, const struct root *root)
{
    struct boards_check check = {audit_claim(audit, root->board_lists, sizeof *check.lists)};
    if (!check.lists)
        return;
    index_check(audit, &root->boards, check_board, &check);
    tree_check(audit, &check.lists->by_name);
    audit_that(audit, check.lists->by_name.count == root->boards.count, "a board is not listed");
    for (size_t task = 0; task < BOARD_TASKS; task++)
        deadline_index_check(audit, &check.lists->deadlines[task], check.deadlines[task]);
}
