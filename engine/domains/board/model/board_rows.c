#include "engine/domains/board/model/board_rows.h"

#include "engine/domains/board/model/metric_values.h"
#include "engine/domains/board/model/window.h"

#include <inttypes.h>
#include <stdio.h>

#define METRIC_TEXT_MAX (METRIC_NAME_MAX + 80)

/* As BOARD.DEFINE takes them. */
static struct bytes describe_metrics(struct view *view, const struct schema *schema,
                                     char text[METRICS_MAX * METRIC_TEXT_MAX])
{
    struct metric copies[METRICS_MAX];
    const struct metric *metrics = schema_metrics(view, schema, copies);
    char *end = text;
    for (size_t i = 0; i < MIN(schema->metric_count, METRICS_MAX); i++) {
        const struct metric *metric = &metrics[i];
        end += sprintf(end, "%sMETRIC %.*s %s", i ? " " : "", metric->name_size, metric->name,
                       metric_fold_words[metric->fold]);
        if (metric->window_ms)
            end += sprintf(end, " WINDOW %" PRId64 "ms %" PRId64 "ms", metric->window_ms,
                           metric->step_ms);
        if (schema->carried >> i & 1)
            end = stpcpy(end, " CARRY");
    }
    return (struct bytes){text, (size_t)(end - text)};
}

static void put_board(struct row_sink *sink, struct bytes name, const struct board *board)
{
    char metrics[METRICS_MAX * METRIC_TEXT_MAX];
    struct text_copy formula;
    struct text_copy zone;
    ROW_PUT(sink, MIRROR_BOARDS, NO_USER, reply_text_value(name),
            reply_text_value(describe_metrics(sink->view, &board->schema, metrics)),
            reply_text_value(text_fetch(sink->view, board->settings.scoring.text, &formula)),
            row_word(board_order_words[board->order]), row_word(board_ties_words[board->ties]),
            reply_integer_value(board->scale), row_word(period_unit_words[board->unit]),
            reply_text_value(text_fetch(sink->view, board->schema.zone, &zone)),
            reply_integer_value(board->settings.grace_ms),
            reply_integer_value(board->settings.keep), reply_integer_value(board->shift_ms));
}

void board_note_change(struct state *state, const struct board *board)
{
    struct row_sink sink = changes_sink(state);
    if (changes_are_wanted(state))
        put_board(&sink, board_name(board), board);
}

void board_note_drop(struct state *state, const struct board *board)
{
    if (!changes_are_wanted(state))
        return;
    struct row_sink sink = changes_removal_sink(state);
    put_board(&sink, board_name(board), board);
    ((struct topics *)heap_edit(&state->heap, state->root->topics))->mirror_marks.board_dropped =
        (int64_t)changes_newest(state);
}

static void put_ban(struct row_sink *sink, struct bytes board, struct bytes member)
{
    ROW_PUT(sink, MIRROR_BANS, member, reply_text_value(board), reply_text_value(member));
}

void ban_note_change(struct state *state, const struct board *board, struct bytes member,
                     bool is_banned)
{
    struct row_sink sink = is_banned ? changes_sink(state) : changes_removal_sink(state);
    if (changes_are_wanted(state))
        put_ban(&sink, board_name(board), member);
}

/* Members */

/* A period whose members are being put. Its pointers may lead to copies. */
struct period_source {
    struct bytes name, label;
    const struct board *board;
    const struct period *period;
};

/* As a JSON object. It leaves out those without a value, so that a new metric changes no row. */
static struct bytes describe_values(struct view *view, const struct period_source *source,
                                    struct bytes member, const struct member_metrics *stored,
                                    char text[METRICS_MAX * METRIC_TEXT_MAX])
{
    const struct schema *schema = &source->board->schema;
    size_t count = MIN(schema->metric_count, METRICS_MAX);
    struct metric copies[METRICS_MAX];
    const struct metric *metrics = schema_metrics(view, schema, copies);
    struct metric_values values;
    metric_values_from(&values, count, metrics, stored);
    if (schema->windowed_count > 0)
        window_values(view, source->period->windows, count, metrics, member, 0, &values);
    char *end = stpcpy(text, "{");
    for (size_t i = 0; i < count; i++) {
        if (!(values.recorded >> i & 1) || (metrics[i].window_ms && values.each[i] == 0))
            continue;
        end = stpcpy(end, end > text + 1 ? ",\"" : "\"");
        end = stpcpy(mempcpy(end, metrics[i].name, metrics[i].name_size), "\":");
        end = stpcpy(end,
                     decimal_text((hotshelf_decimal){values.each[i], source->board->scale}).text);
    }
    *end++ = '}';
    return (struct bytes){text, (size_t)(end - text)};
}

/* `ahead` is how many members are listed before it. */
static void put_member(struct row_sink *sink, const struct period_source *source,
                       const struct ranking_member *member, uint32_t ahead)
{
    struct view *view = sink->view;
    const struct board *board = source->board;
    const struct ranking *ranking = &source->period->standings.ranking;
    uint32_t better =
        board->ties == BOARD_TIES_SHARED
            ? tree_rank(view, &ranking->order, &(struct tree_key){.score = member->key.score}, 0)
            : ahead;
    int64_t score = board_flip(board, member->key.score);
    struct member_metrics copy;
    const struct member_metrics *stored = standings_metrics(view, ranking, member->record, &copy);
    struct name_copy group;
    char values[METRICS_MAX * METRIC_TEXT_MAX];
    ROW_PUT(sink, MIRROR_BOARD_ROWS, member->key.name, reply_text_value(source->name),
            reply_text_value(source->label), reply_text_value(member->key.name),
            reply_integer_value(better + INT64_C(1)), reply_integer_value(ahead + INT64_C(1)),
            {score_is_null(score, source->period->scoring.is_nullable) ? HOTSHELF_NULL
                                                                       : HOTSHELF_DECIMAL,
             {.decimal = {score, board->scale}}},
            reply_text_value(standings_group_name(view, stored->group, &group)),
            reply_text_value(describe_values(view, source, member->key.name, stored, values)));
}

static bool apply_sent(struct state *state, const void *data)
{
    const struct period_sent *fact = data;
    struct heap *heap = &state->heap;
    const struct board *board = board_named(state, fact->board);
    shm_ref ref = board ? period_find(&heap->latest, board, fact->number) : 0;
    if (!ref || !changes_are_wanted(state))
        return false;
    if (fact->first == 0)
        period_notify(state, board, fact->number, MIRROR_PERIOD_FOLLOWS);
    heap_settle(heap);
    struct period *period = heap_edit(heap, ref);
    const struct ranking *ranking = &period->standings.ranking;
    struct number_text label = period_label(board, fact->number);
    struct period_source source = {fact->board, bytes_of(label.text), board, period};
    struct row_sink sink = changes_sink(state);
    struct tree_entry entries[PERIOD_ROWS_SENT_MAX];
    uint32_t first = (uint32_t)MIN(fact->first, ranking->order.count);
    uint32_t count = tree_range(&heap->latest, &ranking->order, first, COUNT_OF(entries), entries);
    for (uint32_t i = 0; i < count; i++) {
        struct ranking_member member = ranking_member_at(heap, ranking, entries[i].item);
        put_member(&sink, &source, &member, first + i);
    }
    period->rows_sent = first + count;
    if (period->rows_sent == ranking->order.count)
        period_put_row(&sink, fact->board, board, period);
    return true;
}

static const struct fact_field sent_fields[] = {
    FACT_NAME(struct period_sent, board),
    FACT_NUMBER(struct period_sent, number, PERIOD_STAGED + 1, PERIOD_MAX),
    FACT_NUMBER(struct period_sent, first, 0, UINT32_MAX),
};

const struct fact_type period_sent = {
    .code = 0x0c,
    FIELDS(sent_fields),
    .apply = apply_sent,
    .effort = PERIOD_ROWS_SENT_MAX,
};

/* Scans */

struct board_scan {
    struct row_sink *sink;
    struct bytes board;
};

static void scan_ban(shm_ref ref, void *context)
{
    const struct board_scan *scan = context;
    struct name_copy member;
    put_ban(scan->sink, scan->board, text_fetch_name(scan->sink->view, ref, 0, &member));
}

static void scan_board(struct row_scan *scan, shm_ref ref, struct bytes name)
{
    struct view *view = scan->sink.view;
    struct board board_copy;
    const struct board *board = view_fetch(view, ref, sizeof board_copy, &board_copy);
    if (scan->table == MIRROR_BOARDS) {
        put_board(&scan->sink, name, board);
    } else if (scan->table == MIRROR_BANS) {
        struct board_scan bans = {&scan->sink, name};
        for (uint32_t cursor = 0;
             (cursor = index_scan(view, &board->banned, cursor, scan_ban, &bans)) && !view->lapped;)
            continue;
    } else {
        struct tree_entry entry;
        struct period copy;
        for (uint32_t rank = 0; tree_range(view, &board->periods, rank, 1, &entry); rank++)
            period_put_row(&scan->sink, name, board,
                           view_fetch(view, entry.item, sizeof copy, &copy));
    }
}

static void scan_member(struct row_scan *scan, shm_ref ref, struct bytes name)
{
    (void)ref;
    struct view *view = scan->sink.view;
    struct board board;
    struct period period;
    struct period_source source = {scan->board, scan->period,
                                   view_fetch(view, scan->parents[0], sizeof board, &board),
                                   view_fetch(view, scan->parents[1], sizeof period, &period)};
    const struct ranking *ranking = &source.period->standings.ranking;
    struct ranking_member member;
    if (ranking_find(view, ranking, name, &member))
        put_member(&scan->sink, &source, &member,
                   tree_rank(view, &ranking->order, &member.key, member.record));
}

/* A period that has no record is empty, unless it has been forgotten. */
static void find_period(struct row_scan *scan)
{
    struct view *view = scan->sink.view;
    shm_ref ref = index_find(view, &scan->root->boards, scan->board);
    scan->is_gone = !ref;
    if (!ref)
        return;
    struct board board_copy;
    const struct board *board = view_fetch(view, ref, sizeof board_copy, &board_copy);
    int64_t number = 0;
    if (board->unit == PERIOD_NONE ? scan->period.size > 0
                                   : !calendar_parse(board->unit, scan->period, &number))
        return;
    shm_ref period = period_find(view, board, number);
    scan->is_gone = !period && board->unit != PERIOD_NONE && number <= board->forgotten_through;
    if (!period)
        return;
    struct period copy;
    const struct period *found = view_fetch(view, period, sizeof copy, &copy);
    if (scan->table == MIRROR_PERIODS)
        period_put_row(&scan->sink, scan->board, board, found);
    else
        row_scan_by(scan, &found->standings.ranking.members, scan_member);
    scan->parents[0] = ref;
    scan->parents[1] = period;
}

void board_find_rows(struct row_scan *scan)
{
    if (scan->board.data)
        find_period(scan);
    else if (scan->table >= MIRROR_BOARDS)
        row_scan_by(scan, &scan->root->boards, scan_board);
}
