#include "engine/domains/board/model/board.h"

const char *const board_order_words[] = {"desc", "asc", NULL};
const char *const board_ties_words[] = {"first", "member", "shared", NULL};
const char *const metric_fold_words[] = {"sum", "last", "max", "min", NULL};
const char *const period_unit_words[] = {"day", "week", "month", NULL};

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

struct board_lists *board_edit_lists(struct state *state)
{
    return heap_edit(&state->heap, state->root->board_lists);
}

void board_set_deadline(struct state *state, const struct board *board, enum board_task task,
                        int64_t time_ms)
{
    if (board->deadlines[task] == time_ms)
        return;
    struct heap *heap = &state->heap;
    deadline_index_move(heap, &board_edit_lists(state)->deadlines[task], board_ref(heap, board),
                        board->deadlines[task], time_ms);
    board_edit(heap, board)->deadlines[task] = time_ms;
}

const struct fact_field board_fact_fields[] = {FACT_NAME(struct board_fact, board)};

void scoring_free(struct heap *heap, const struct scoring *scoring)
{
    if (scoring->formula) {
        heap_free(heap, scoring->formula);
        heap_free(heap, scoring->text);
    }
}

static void set_nullability(struct scoring *scoring, size_t count, const struct metric *metrics,
                            struct formula_traits traits)
{
    scoring->required = 0;
    for (size_t i = 0; i < count; i++)
        if (metrics[i].fold == METRIC_MIN)
            scoring->required |= (uint16_t)(traits.metrics & 1U << i);
    scoring->is_nullable = traits.divides || scoring->required;
}

bool scoring_set(struct heap *heap, struct scoring *scoring, uint8_t order,
                 const struct schema *schema, struct bytes text)
{
    struct metric_names names;
    struct formula formula;
    if (!text.data || text.size > FORMULA_TEXT_MAX ||
        formula_compile(text, schema_names(&heap->latest, schema, &names), &formula,
                        &(struct refusal){0}))
        return false;
    scoring_free(heap, scoring);
    struct bytes code = formula_bytes(&formula);
    bytes_copy(heap_alloc(heap, code.size, &scoring->formula), code);
    text_alloc(heap, 0, text, &scoring->text);
    set_nullability(scoring, schema->metric_count, heap_peek(heap, schema->metrics),
                    order == BOARD_ASCENDING ? formula_traits(&formula)
                                             : (struct formula_traits){0});
    return true;
}

bool settings_set(struct heap *heap, struct board_settings *settings, uint8_t order,
                  const struct schema *schema, const struct settings_given *given)
{
    settings->grace_ms = given->grace_ms;
    settings->keep = given->keep;
    return scoring_set(heap, &settings->scoring, order, schema, given->formula);
}

void scoring_defrag(struct defrag_walk *walk, const struct scoring *scoring)
{
    defrag_move(walk, &scoring->formula);
    defrag_move(walk, &scoring->text);
}

void scoring_check(struct audit *audit, const struct scoring *scoring)
{
    text_claim(audit, scoring->formula, 0); /* a formula starts with its size, as text does */
    text_claim(audit, scoring->text, 0);
}
