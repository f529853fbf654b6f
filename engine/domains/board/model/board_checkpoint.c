#include "engine/domains/board/model/board_checkpoint.h"

#include "engine/checkpoint/loader.h"
#include "engine/checkpoint/saver.h"
#include "engine/core/fact_codec.h"
#include "engine/domains/board/model/board_facts.h"
#include "engine/domains/board/model/freeze.h"
#include "engine/domains/board/model/producer.h"
#include "engine/domains/board/model/rerank.h"
#include "engine/domains/board/model/window.h"

struct saved_period {
    struct period_opened opened;
    struct bytes formula;
};

static bool load_period(struct loader *loader, const void *data)
{
    const struct saved_period *record = data;
    struct heap *heap = &loader->state->heap;
    if (!period_opened.apply(loader->state, &record->opened))
        return false;
    const struct board *board = board_named(loader->state, record->opened.board);
    struct period *period =
        heap_edit(heap, period_find(&heap->latest, board, record->opened.number));
    return scoring_set(heap, &period->scoring, board, record->formula);
}

static const struct fact_field period_fields[] = {
    FACT_NAME(struct saved_period, opened.board),
    FACT_NUMBER(struct saved_period, opened.number, PERIOD_MIN, PERIOD_MAX),
    FACT_OPTIONAL(struct saved_period, opened.ends_ms, -TIME_MAX_MS, 2 * TIME_MAX_MS),
    FACT_TEXT(struct saved_period, formula),
};

static const struct fact_type saved_period = {
    .code = 0xb0,
    FIELDS(period_fields),
    .load = load_period,
};

/* Its members follow, best first. */
struct saved_standings {
    struct bytes board;
    int64_t period, reranked, members, highest_tie;
};

static const struct fact_type saved_standings;

static bool load_standings(struct loader *loader, const void *data)
{
    const struct saved_standings *record = data;
    struct heap *heap = &loader->state->heap;
    const struct board *board = board_named(loader->state, record->board);
    shm_ref ref = board ? period_find(&heap->latest, board, record->period) : 0;
    if (!ref || !loader_begin_run(loader, &saved_standings, record->members))
        return false;
    struct period *period = heap_edit(heap, ref);
    struct standings *standings = record->reranked ? &period->reranked : &period->standings;
    loader->target = standings;
    loader->subject = board_ref(heap, board);
    if (!loader_size_index(loader, &standings->ranking.members, record->members))
        return false;
    standings->ranking.order.highest_number = (uint64_t)record->highest_tie;
    return true;
}

static const struct fact_field standings_fields[] = {
    FACT_NAME(struct saved_standings, board),
    FACT_NUMBER(struct saved_standings, period, PERIOD_MIN, PERIOD_MAX),
    FACT_NUMBER(struct saved_standings, reranked, 0, 1),
    FACT_NUMBER(struct saved_standings, members, 0, INT32_MAX),
    FACT_NUMBER(struct saved_standings, highest_tie, 0, INT64_MAX - 2),
};

static const struct fact_type saved_standings = {
    .code = 0xb1,
    FIELDS(standings_fields),
    .load = load_standings,
};

struct saved_member {
    struct bytes member, group;
    int64_t score, tie;
    int64_t recorded;             /* a bit for each metric */
    struct fact_numbers values;   /* of the metrics that have no window, in order */
    struct fact_numbers times_ms; /* of the `last` values, in order; zero if there are none */
};

static bool load_member(struct loader *loader, const void *data)
{
    const struct saved_member *record = data;
    if (!loader_take(loader, &saved_standings))
        return false;
    struct heap *heap = &loader->state->heap;
    const struct board *board = heap_peek(heap, loader->subject);
    struct standings *standings = loader->target;
    if (record->values.given != (1U << board_plain_count(board)) - 1 ||
        (record->times_ms.given && record->times_ms.given != (1U << board->last_count) - 1) ||
        index_find(&heap->latest, &standings->ranking.members, record->member))
        return false;
    struct tree_key key = {board_flip(board, record->score), (uint64_t)record->tie, record->member};
    struct member_metrics *stored =
        standings_put(heap, standings, &(struct ranking_member){0}, &key, record->group);
    stored->recorded = (uint32_t)record->recorded;
    memcpy(stored->values, record->values.each, board_plain_count(board) * sizeof *stored->values);
    if (record->times_ms.given)
        memcpy(stored->values + board_plain_count(board), record->times_ms.each,
               board->last_count * sizeof *stored->values);
    return true;
}

static const struct fact_field member_fields[] = {
    FACT_NAME(struct saved_member, member),
    FACT_OPTIONAL_NAME(struct saved_member, group),
    FACT_NUMBER(struct saved_member, score, INT64_MIN, INT64_MAX),
    FACT_NUMBER(struct saved_member, tie, 0, INT64_MAX - 2),
    FACT_NUMBER(struct saved_member, recorded, 0, (1 << METRICS_MAX) - 1),
    FACT_NUMBERS(struct saved_member, values, INT64_MIN, INT64_MAX),
    FACT_NUMBERS(struct saved_member, times_ms, 0, TIME_MAX_MS),
};

FACT_CODEC(member_fields);

static const struct fact_type saved_member = {
    .code = 0xb2,
    FIELDS_WITH_CODEC(member_fields),
    .load = load_member,
    .is_indexed = true,
};

static void save_member(struct saver *saver, shm_ref ref, shm_ref board_at)
{
    const struct board *board = saver_peek(saver, board_at);
    struct standings layout;
    board_init_standings(board, &layout);
    struct tree_key key = ranking_peek_key(&saver->view, &layout.ranking, ref);
    const struct member_metrics *stored =
        standings_metrics(&saver->view, &layout.ranking, ref, NULL);
    struct saved_member record;
    record.member = key.name;
    record.group = standings_peek_group_name(&saver->view, stored->group);
    record.score = board_flip(board, key.score);
    record.tie = (int64_t)key.number;
    record.recorded = stored->recorded;
    record.values.given = (1U << board_plain_count(board)) - 1;
    memcpy(record.values.each, stored->values, board_plain_count(board) * sizeof *stored->values);
    record.times_ms.given = (1U << board->last_count) - 1;
    for (size_t i = 0; i < board->last_count; i++)
        record.times_ms.each[i] = stored->values[board_plain_count(board) + i];
    saver_put(saver, &saved_member, &record);
}

static void save_standings(struct saver *saver, shm_ref ref, shm_ref board, bool reranked)
{
    const struct period *period = saver_peek(saver, ref);
    const struct tree *order = &(reranked ? &period->reranked : &period->standings)->ranking.order;
    saver_put(saver, &saved_standings,
              &(struct saved_standings){board_name(saver_peek(saver, board)), period->number,
                                        reranked, order->count, (int64_t)order->highest_number});
    saver_tree(saver, order, save_member, board);
}

static void save_reranked(struct saver *saver, shm_ref ref, shm_ref board)
{
    save_standings(saver, ref, board, true);
}

static void save_period(struct saver *saver, shm_ref ref, shm_ref board_at)
{
    const struct period *period = saver_peek(saver, ref);
    const struct board *board = saver_peek(saver, board_at);
    saver_put(saver, &saved_period,
              &(struct saved_period){{board_name(board), period->number, period->ends_ms},
                                     saver_text(saver, period->scoring.text)});
    save_standings(saver, ref, board_at, false);
    if (board->rerank)
        saver_then(saver, save_reranked, ref, board_at);
}

/* A packed list of rows follows for each member. */
struct saved_windows {
    struct bytes board;
    int64_t members, first_end_ms;
};

static const struct fact_type saved_windows;

static bool load_windows(struct loader *loader, const void *data)
{
    const struct saved_windows *record = data;
    struct heap *heap = &loader->state->heap;
    const struct board *board = board_named(loader->state, record->board);
    if (!board || !board->windows)
        return false;
    loader->subject = board_ref(heap, board);
    board_set_deadline(loader->state, board, BOARD_TASK_WINDOWS, record->first_end_ms);
    return loader_begin_packed_lists(loader, &saved_windows, heap_edit(heap, board->windows),
                                     record->members, window_row_size(board));
}

static const struct fact_field windows_fields[] = {
    FACT_NAME(struct saved_windows, board),
    FACT_NUMBER(struct saved_windows, members, 0, INT32_MAX),
    FACT_OPTIONAL(struct saved_windows, first_end_ms, 0, UINT48_MAX),
};

static const struct fact_type saved_windows = {
    .code = 0xb3,
    FIELDS(windows_fields),
    .load = load_windows,
};

struct saved_window_row {
    int64_t end_ms;
    struct fact_numbers sums; /* of the metrics that have a window, in order */
};

static bool load_row(struct loader *loader, const void *data)
{
    const struct saved_window_row *record = data;
    uint32_t count = (uint32_t)__builtin_popcount(record->sums.given);
    struct window_row *row =
        loader_add_entry(loader, &saved_windows, sizeof *row + count * sizeof *row->sums);
    const struct board *board = heap_peek(&loader->state->heap, loader->subject);
    if (!row || record->sums.given != (1U << board->windowed_count) - 1)
        return false;
    if (loader->owed == 0) /* that was the member's last row */
        windows_recount(loader->state, 0, 1);
    row->end_ms = uint48_of(record->end_ms);
    memcpy(row->sums, record->sums.each, count * sizeof *row->sums);
    return true;
}

static const struct fact_field row_fields[] = {
    FACT_NUMBER(struct saved_window_row, end_ms, 0, UINT48_MAX),
    FACT_NUMBERS(struct saved_window_row, sums, INT64_MIN, INT64_MAX),
};

static const struct fact_type saved_window_row = {
    .code = 0xb4,
    FIELDS(row_fields),
    .load = load_row,
};

static void save_row(struct saver *saver, struct bytes entry, shm_ref board)
{
    (void)board;
    const struct window_row *row = (const void *)entry.data;
    size_t size = entry.size - sizeof *row;
    struct saved_window_row record = {uint48_value(row->end_ms),
                                      {(1U << size / sizeof *row->sums) - 1}};
    memcpy(record.sums.each, row->sums, size);
    saver_put(saver, &saved_window_row, &record);
}

static void save_windows(struct saver *saver, shm_ref ref, shm_ref board_at)
{
    const struct packed_lists *lists = saver_peek(saver, ref);
    const struct board *board = saver_peek(saver, board_at);
    saver_put(saver, &saved_windows,
              &(struct saved_windows){board_name(board), lists->index.count,
                                      board->deadlines[BOARD_TASK_WINDOWS]});
    saver_packed_lists(saver, lists, save_row, board_at);
}

static void save_producer(struct saver *saver, shm_ref ref, shm_ref board)
{
    const struct producer *producer = saver_peek(saver, ref);
    saver_put(saver, &producer_advanced,
              &(struct producer_advanced){board_name(saver_peek(saver, board)),
                                          text_at(producer, sizeof *producer), producer->last,
                                          producer->active_ms});
}

static void save_frozen_row(struct saver *saver, shm_ref ref, shm_ref board)
{
    struct frozen_row_added row = frozen_row(&saver->view, saver_peek(saver, board), ref);
    saver_put(saver, &frozen_row_added, &row);
}

static struct settings_given settings_of(const struct saver *saver,
                                         const struct board_settings *settings)
{
    return (struct settings_given){saver_text(saver, settings->scoring.text), settings->grace_ms,
                                   settings->keep};
}

static void save_definition(struct saver *saver, const struct board *board)
{
    const struct metric *metrics = saver_peek(saver, board->metrics);
    struct metric_names names;
    struct board_defined fact = {.board = board_name(board),
                                 .order = board->order,
                                 .ties = board->ties,
                                 .scale = board->scale,
                                 .metrics = metrics_join(metrics, board->metric_count, &names),
                                 .settings = settings_of(saver, &board->settings),
                                 .unit = board->unit,
                                 .zone = saver_text(saver, board->zone),
                                 .span = board->span,
                                 .closed_through = board->closed_through,
                                 .forgotten_through = board->forgotten_through,
                                 .has_null_scores = board->null_upgrade ? UNSET : 1};
    for (size_t i = 0; i < board->metric_count; i++) {
        fact.folds.given |= 1U << i;
        fact.folds.each[i] = metrics[i].fold;
        fact.steps_ms.given = fact.windows_ms.given |= metrics[i].window_ms ? 1U << i : 0;
        fact.windows_ms.each[i] = metrics[i].window_ms;
        fact.steps_ms.each[i] = metrics[i].step_ms;
    }
    saver_put(saver, &board_defined, &fact);
}

static void save_board(struct saver *saver, shm_ref ref, shm_ref subject)
{
    (void)subject;
    const struct board *board = saver_peek(saver, ref);
    save_definition(saver, board);
    if (board->rerank) {
        const struct rerank *rerank = saver_peek(saver, board->rerank);
        saver_put(saver, &rerank_begun,
                  &(struct rerank_begun){board_name(board), settings_of(saver, &rerank->settings)});
    }
    if (board->forgotten_active_ms != UNSET)
        saver_put(saver, &producer_forgotten,
                  &(struct producer_forgotten){board_name(board),
                                               .active_ms = board->forgotten_active_ms});
    if (board->frozen) {
        saver_put(saver, &freeze_changed, &(struct freeze_changed){board_name(board), true});
        const struct ranking *rows = saver_peek(saver, board->frozen);
        saver_tree(saver, &rows->order, save_frozen_row, ref);
    }
    saver_index(saver, &board->producers, save_producer, ref);
    saver_tree(saver, &board->periods, save_period, ref);
    saver_then(saver, save_windows, board->windows, ref);
}

static void save(struct saver *saver, shm_ref ref, shm_ref subject)
{
    const struct root *root = saver_peek(saver, ref);
    const struct board_lists *lists = saver_peek(saver, root->board_lists);
    saver_tree(saver, &lists->by_name, save_board, subject);
}

static const struct fact_type *const records[] = {
    &board_defined,     &rerank_begun,     &freeze_changed,     &frozen_row_added,
    &producer_advanced, &saved_period,     &saved_standings,    &saved_member,
    &saved_windows,     &saved_window_row, &producer_forgotten,
};

const struct saved_form board_saved_form = {
    .save = save,
    .records = records,
    .record_count = COUNT_OF(records),
};
