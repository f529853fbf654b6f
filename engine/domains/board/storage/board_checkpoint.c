#include "engine/domains/board/storage/board_checkpoint.h"

#include "engine/checkpoint/loader.h"
#include "engine/checkpoint/saver.h"
#include "engine/core/fact_codec.h"
#include "engine/domains/board/model/ban.h"
#include "engine/domains/board/model/board_facts.h"
#include "engine/domains/board/model/carry.h"
#include "engine/domains/board/model/freeze.h"
#include "engine/domains/board/model/producer.h"
#include "engine/domains/board/model/rerank.h"
#include "engine/domains/board/model/staging.h"
#include "engine/domains/board/model/window.h"
#include "engine/domains/board/storage/board_records.h"

/* Periods and their members */

struct saved_period {
    struct period_opened opened;
    struct bytes formula;
    int64_t notice, rows_sent;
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
    period->notice = record->notice == UNSET ? 0 : record->notice;
    period->rows_sent = record->rows_sent == UNSET ? 0 : record->rows_sent;
    return scoring_set(heap, &period->scoring, board->order, &board->schema, record->formula);
}

static const struct fact_field period_fields[] = {
    FACT_NAME(struct saved_period, opened.board),
    FACT_NUMBER(struct saved_period, opened.number, PERIOD_STAGED + 1, PERIOD_MAX),
    FACT_OPTIONAL(struct saved_period, opened.ends_ms, -TIME_MAX_MS, 2 * TIME_MAX_MS),
    FACT_TEXT(struct saved_period, formula),
    FACT_OPTIONAL(struct saved_period, notice, 0, INT64_MAX - 1),
    FACT_OPTIONAL(struct saved_period, rows_sent, 0, UINT32_MAX),
};

static const struct fact_type saved_period = {
    .code = 0xb0,
    FIELDS(period_fields),
    .load = load_period,
};

enum standings_role { ROLE_OWN, ROLE_SHADOW, ROLE_FROZEN };

/* Its members follow, best first. */
struct saved_standings {
    struct bytes board;
    int64_t period, role, members, highest_tie;
};

static const struct fact_type saved_standings;

static struct standings *edit_standings(struct heap *heap, const struct board *board,
                                        const struct saved_standings *record)
{
    if (record->role == ROLE_FROZEN) {
        struct frozen *frozen = board->frozen ? heap_edit(heap, board->frozen) : NULL;
        return frozen && frozen->period == record->period ? &frozen->standings : NULL;
    }
    shm_ref ref = period_find(&heap->latest, board, record->period);
    struct period *period = ref ? heap_edit(heap, ref) : NULL;
    return !period ? NULL : record->role == ROLE_SHADOW ? &period->shadow : &period->standings;
}

static bool load_standings(struct loader *loader, const void *data)
{
    const struct saved_standings *record = data;
    struct heap *heap = &loader->state->heap;
    const struct board *board = board_named(loader->state, record->board);
    struct standings *standings = board ? edit_standings(heap, board, record) : NULL;
    if (!standings || !loader_begin_run(loader, &saved_standings, record->members))
        return false;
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
    FACT_NUMBER(struct saved_standings, role, 0, ROLE_FROZEN),
    FACT_NUMBER(struct saved_standings, members, 0, INT32_MAX),
    FACT_NUMBER(struct saved_standings, highest_tie, 0, INT64_MAX - 2),
};

static const struct fact_type saved_standings = {
    .code = 0xb1,
    FIELDS(standings_fields),
    .load = load_standings,
};

/* Null unless the run at hand is of standings that lack that member. */
static struct member_metrics *add_member(struct loader *loader, const struct tree_key *key,
                                         struct bytes group, int64_t recorded)
{
    struct heap *heap = &loader->state->heap;
    struct standings *standings = loader->target;
    if (index_find(&heap->latest, &standings->ranking.members, key->name))
        return NULL;
    struct member_metrics *stored =
        standings_put(heap, standings, &(struct ranking_member){0}, key, group);
    stored->recorded = (uint16_t)recorded;
    return stored;
}

static bool load_member(struct loader *loader, const void *data)
{
    const struct saved_member *record = data;
    if (!loader_take(loader, &saved_standings))
        return false;
    struct tree_key key = {record->key, (uint64_t)record->tie, record->member};
    struct member_metrics *stored = saved_member_fits(record, loader->target)
                                        ? add_member(loader, &key, record->group, record->recorded)
                                        : NULL;
    if (stored)
        saved_member_fill(record, stored);
    return stored != NULL;
}

static const struct fact_field member_fields[] = {SAVED_MEMBER_FIELDS};

FACT_CODEC(member_fields);

static const struct fact_type saved_member = {
    .code = 0xb5,
    FIELDS_WITH_CODEC(member_fields),
    .load = load_member,
    .is_indexed = true,
};

/* A member as older checkpoints have it. */
struct listed_member {
    struct bytes member, group;
    int64_t score, tie, recorded;
    struct fact_numbers values;   /* of the metrics that have no window, in order */
    struct fact_numbers times_ms; /* of the `last` values, in order; none is zero */
};

static bool load_listed_member(struct loader *loader, const void *data)
{
    const struct listed_member *record = data;
    if (!loader_take(loader, &saved_standings))
        return false;
    const struct heap *heap = &loader->state->heap;
    const struct board *board = heap_peek(heap, loader->subject);
    const struct schema *schema = &board->schema;
    const struct standings *standings = loader->target;
    if (record->values.given != (1U << (schema->metric_count - schema->windowed_count)) - 1 ||
        standings_width(&standings->ranking) < schema->slot_count)
        return false;
    struct tree_key key = {board_flip(board, record->score), (uint64_t)record->tie, record->member};
    struct member_metrics *stored = add_member(loader, &key, record->group, record->recorded);
    const struct metric *metrics = heap_peek(heap, schema->metrics);
    for (size_t i = 0, value = 0, time = 0; stored && i < schema->metric_count; i++) {
        if (!metrics[i].window_ms)
            stored->slots[metrics[i].slot] = record->values.each[value++];
        if (metrics[i].fold == METRIC_LAST && record->times_ms.given >> time & 1)
            stored->slots[metrics[i].slot + 1] = record->times_ms.each[time++];
    }
    return stored != NULL;
}

static const struct fact_field listed_member_fields[] = {
    FACT_NAME(struct listed_member, member),
    FACT_OPTIONAL_NAME(struct listed_member, group),
    FACT_NUMBER(struct listed_member, score, INT64_MIN, INT64_MAX),
    FACT_NUMBER(struct listed_member, tie, 0, INT64_MAX - 2),
    FACT_NUMBER(struct listed_member, recorded, 0, UINT16_MAX),
    FACT_NUMBERS(struct listed_member, values, INT64_MIN, INT64_MAX),
    FACT_NUMBERS(struct listed_member, times_ms, 0, TIME_MAX_MS),
};

static const struct fact_type listed_member = {
    .code = 0xb2,
    FIELDS(listed_member_fields),
    .load = load_listed_member,
    .is_indexed = true,
};

static void save_member(struct saver *saver, const struct standings *standings, shm_ref ref)
{
    struct saved_member record;
    member_describe(&saver->view, standings, ref, &record);
    saver_put(saver, &saved_member, &record);
}

static void save_own_member(struct saver *saver, shm_ref ref, shm_ref period)
{
    save_member(saver, &((const struct period *)saver_peek(saver, period))->standings, ref);
}

static void save_shadow_member(struct saver *saver, shm_ref ref, shm_ref period)
{
    save_member(saver, &((const struct period *)saver_peek(saver, period))->shadow, ref);
}

static void save_frozen_member(struct saver *saver, shm_ref ref, shm_ref frozen)
{
    save_member(saver, &((const struct frozen *)saver_peek(saver, frozen))->standings, ref);
}

/* `owner` is the period, or what is frozen. */
static void save_standings(struct saver *saver, const struct standings *standings, shm_ref owner,
                           shm_ref board, int64_t period, enum standings_role role)
{
    static saver_visitor *const visitors[] = {[ROLE_OWN] = save_own_member,
                                              [ROLE_SHADOW] = save_shadow_member,
                                              [ROLE_FROZEN] = save_frozen_member};
    const struct tree *order = &standings->ranking.order;
    saver_put(saver, &saved_standings,
              &(struct saved_standings){board_name(saver_peek(saver, board)), period, role,
                                        order->count, (int64_t)order->highest_number});
    saver_tree(saver, order, visitors[role], owner);
}

/* Windows */

/* A packed list of rows follows for each member. */
struct saved_windows {
    struct bytes board;
    int64_t members, first_due_ms;
    int64_t period; /* UNSET is zero */
};

static const struct fact_type saved_windows;

static bool load_windows(struct loader *loader, const void *data)
{
    const struct saved_windows *record = data;
    struct heap *heap = &loader->state->heap;
    const struct board *board = board_named(loader->state, record->board);
    if (!board || board->schema.windowed_count == 0)
        return false;
    int64_t number = record->period == UNSET ? 0 : record->period;
    shm_ref period = period_find(&heap->latest, board, number);
    if (!period)
        return record->members == 0;
    loader->subject = board_ref(heap, board);
    periods_expect_slide(loader->state, board, number, record->first_due_ms);
    return loader_begin_packed_lists(loader, &saved_windows,
                                     windows_open(heap, heap_edit(heap, period)), record->members,
                                     sizeof(struct window_row) + sizeof(int64_t));
}

static const struct fact_field windows_fields[] = {
    FACT_NAME(struct saved_windows, board),
    FACT_NUMBER(struct saved_windows, members, 0, INT32_MAX),
    FACT_OPTIONAL(struct saved_windows, first_due_ms, 0, UINT48_MAX),
    FACT_OPTIONAL(struct saved_windows, period, PERIOD_STAGED + 1, PERIOD_MAX),
};

static const struct fact_type saved_windows = {
    .code = 0xb3,
    FIELDS(windows_fields),
    .load = load_windows,
};

static bool load_row(struct loader *loader, const void *data)
{
    const struct saved_window_row *record = data;
    uint32_t count = (uint32_t)__builtin_popcount(record->sums.given);
    struct window_row *row =
        loader_add_entry(loader, &saved_windows, sizeof *row + count * sizeof *row->sums);
    const struct board *board = heap_peek(&loader->state->heap, loader->subject);
    if (!row || count - 1 >= board->schema.windowed_count ||
        record->sums.given != (1U << count) - 1)
        return false;
    if (loader->owed == 0 && loader->deadline != UNSET) /* that was the member's last row */
        board_recount_sliding(loader->state, board, 0, 1);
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
    struct saved_window_row record = window_row_describe((const void *)entry.data);
    saver_put(saver, &saved_window_row, &record);
}

static void save_windows(struct saver *saver, shm_ref ref, shm_ref board)
{
    const struct period *period = saver_peek(saver, ref);
    const struct packed_lists *lists = period->windows ? saver_peek(saver, period->windows) : NULL;
    if (!lists || lists->index.count == 0)
        return;
    saver_put(saver, &saved_windows,
              &(struct saved_windows){board_name(saver_peek(saver, board)), lists->index.count,
                                      deadline_index_at(&saver->view, &lists->deadlines, 0).time,
                                      period->number});
    saver_packed_lists(saver, lists, save_row, board);
}

/* The parts of a board */

static void save_shadow(struct saver *saver, shm_ref ref, shm_ref board)
{
    const struct period *period = saver_peek(saver, ref);
    save_standings(saver, &period->shadow, ref, board, period->number, ROLE_SHADOW);
}

static void save_period(struct saver *saver, shm_ref ref, shm_ref board_at)
{
    const struct period *period = saver_peek(saver, ref);
    const struct board *board = saver_peek(saver, board_at);
    saver_put(saver, &saved_period,
              &(struct saved_period){{board_name(board), period->number, period->ends_ms},
                                     saver_text(saver, period->scoring.text),
                                     period->notice,
                                     period->rows_sent});
    save_standings(saver, &period->standings, ref, board_at, period->number, ROLE_OWN);
    if (shadow_covers(board, period->number))
        saver_then(saver, save_shadow, ref, board_at);
    saver_then(saver, save_windows, ref, board_at);
}

static void save_staging(struct saver *saver, shm_ref ref, shm_ref board_at)
{
    const struct staging *staging = saver_peek(saver, ref);
    const struct board *board = saver_peek(saver, board_at);
    struct staging_begun begun = staging_describe(&saver->view, board);
    struct staging_advanced advanced = staging_describe_progress(&saver->view, board);
    saver_put(saver, &staging_begun, &begun);
    saver_put(saver, &staging_advanced, &advanced);
    save_standings(saver, &staging->period.standings, ref, board_at, PERIOD_STAGED, ROLE_OWN);
}

static void save_ban(struct saver *saver, shm_ref ref, shm_ref board)
{
    saver_put(
        saver, &ban_changed,
        &(struct ban_changed){board_name(saver_peek(saver, board)), saver_text(saver, ref), true});
}

static void save_carried(struct saver *saver, shm_ref ref, shm_ref board)
{
    struct member_carried carried;
    carry_read(&saver->view, saver_peek(saver, board),
               text_at(saver_peek(saver, ref), sizeof(struct carry)), ref, &carried);
    saver_put(saver, &member_carried, &carried);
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
    struct frozen_row_added row;
    frozen_describe_row(&saver->view, saver_peek(saver, board), ref, &row);
    saver_put(saver, &frozen_row_added, &row);
}

static bool load_frozen(struct loader *loader, const void *record)
{
    return frozen_begin_period(loader->state, record) != NULL;
}

/* A whole period that is frozen. Its standings follow. */
static const struct fact_type saved_frozen = {
    .code = 0xb6,
    FIELDS(period_frozen_fields),
    .load = load_frozen,
};

static void save_frozen(struct saver *saver, shm_ref ref, shm_ref board_at)
{
    const struct frozen *frozen = saver_peek(saver, ref);
    const struct board *board = saver_peek(saver, board_at);
    struct metric_names names;
    if (frozen->period == UNSET) {
        struct freeze_changed rows = frozen_describe_rows(&saver->view, board, &names);
        saver_put(saver, &freeze_changed, &rows);
        saver_tree(saver, &frozen->standings.ranking.order, save_frozen_row, board_at);
        return;
    }
    struct period_frozen record = frozen_describe(&saver->view, board, &names);
    saver_put(saver, &saved_frozen, &record);
    save_standings(saver, &frozen->standings, ref, board_at, frozen->period, ROLE_FROZEN);
}

static void save_definition(struct saver *saver, const struct board *board)
{
    struct metric_names names;
    struct board_defined fact = board_describe(&saver->view, board, &names);
    saver_put(saver, &board_defined, &fact);
}

static void save_work_under_way(struct saver *saver, const struct board *board)
{
    if (board->rerank) {
        const struct rerank *rerank = saver_peek(saver, board->rerank);
        struct metric_names names;
        struct rerank_begun fact = {board_name(board),
                                    settings_describe(&saver->view, &rerank->settings)};
        schema_describe(&saver->view, &rerank->schema, &names, &fact.schema);
        saver_put(saver, &rerank_begun, &fact);
    }
    if (board->freezing != UNSET)
        saver_put(saver, &freeze_begun, &(struct freeze_begun){board_name(board), board->freezing});
    if (board->uncarried.first != UNSET)
        saver_put(saver, &uncarried_changed,
                  &(struct uncarried_changed){board_name(board), board->uncarried});
}

static void save_board(struct saver *saver, shm_ref ref, shm_ref subject)
{
    (void)subject;
    const struct board *board = saver_peek(saver, ref);
    save_definition(saver, board);
    save_work_under_way(saver, board);
    if (board->forgotten_active_ms != UNSET)
        saver_put(saver, &producer_forgotten,
                  &(struct producer_forgotten){board_name(board),
                                               .active_ms = board->forgotten_active_ms});
    saver_then(saver, save_frozen, board->frozen, ref);
    saver_index(saver, &board->producers, save_producer, ref);
    saver_index(saver, &board->banned, save_ban, ref);
    saver_index(saver, &board->carried, save_carried, ref);
    saver_tree(saver, &board->periods, save_period, ref);
    saver_then(saver, save_staging, board->staging, ref);
}

static void save(struct saver *saver, shm_ref ref, shm_ref subject)
{
    const struct root *root = saver_peek(saver, ref);
    const struct board_lists *lists = saver_peek(saver, root->board_lists);
    saver_tree(saver, &lists->by_name, save_board, subject);
}

static const struct fact_type *const records[] = {
    &board_defined,  &rerank_begun,      &freeze_begun,       &freeze_changed,   &frozen_row_added,
    &saved_frozen,   &producer_advanced, &producer_forgotten, &saved_period,     &saved_standings,
    &saved_member,   &listed_member,     &saved_windows,      &saved_window_row, &ban_changed,
    &member_carried, &uncarried_changed, &staging_begun,      &staging_advanced,
};

const struct saved_form board_saved_form = {
    .save = save,
    .records = records,
    .record_count = COUNT_OF(records),
};
