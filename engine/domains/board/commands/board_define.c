/* BOARD.DEFINE and BOARD.DROP. */
#include "engine/core/writer.h"
#include "engine/domains/board/commands/board_handlers.h"
#include "engine/domains/board/model/board_facts.h"
#include "engine/domains/board/model/window.h"
#include "engine/domains/board/tasks/period_rollover.h"
#include "engine/domains/board/tasks/rerank_task.h"
#include "engine/tasks/future.h"

#include <inttypes.h>

#define KEEP_DEFAULT 7

enum { ORDER = 1, TIES, SCALE, METRIC, WINDOW, SCORE, PERIOD, ZONE, GRACE, KEEP };

static const struct param metric_columns[] = {
    {.name = "name",
     .type = PARAM_IDENTIFIER,
     .help = "The metric's name: up to 64 letters, digits and _, with no digit first."},
    {.name = "a metric's fold",
     .type = PARAM_CHOICE,
     .choices = metric_fold_words,
     .help = "How recorded values combine: their sum, the latest, the highest or the lowest."},
};

static const struct param window_columns[] = {
    {.name = "duration",
     .type = PARAM_DURATION,
     .min = 1,
     .help = "How long a value counts, such as 24h. It must be 1 to 120 whole steps."},
    {.name = "step",
     .type = PARAM_DURATION,
     .min = 1,
     .help = "How often old values leave the window, such as 1h."},
};

static const struct param define_params[] = {
    BOARD_PARAM,
    [ORDER] = {.keyword = "ORDER",
               .type = PARAM_CHOICE,
               .choices = board_order_words,
               .help = "Whether the highest score ranks first (desc) or the lowest (asc).",
               .if_omitted = "desc"},
    [TIES] = {.keyword = "TIES",
              .type = PARAM_CHOICE,
              .choices = board_ties_words,
              .help = "How equal scores rank: by who reached the score first, by member name, or "
                      "with a shared rank (1, 2, 2, 4).",
              .if_omitted = "first"},
    [SCALE] = {.keyword = "SCALE",
               .name = "digits",
               .type = PARAM_INTEGER,
               .fallback = 4,
               .max = SCALE_MAX,
               .help = "How many decimals values and scores have, from 0 to 6.",
               .if_omitted = "4"},
    [METRIC] = {.keyword = "METRIC",
                .type = PARAM_CLAUSE,
                COLUMNS(metric_columns),
                .help = "A number that is kept for each member. Repeat it for up to 16 metrics.",
                .if_omitted = "one metric, score sum"},
    [WINDOW] = {.keyword = "WINDOW",
                .type = PARAM_CLAUSE,
                .follows = true,
                COLUMNS(window_columns),
                .help = "Makes the sum metric before it count only recent values. A board may have "
                        "windows or periods, not both.",
                .if_omitted = "values count for ever"},
    [SCORE] = {.keyword = "SCORE",
               .name = "formula",
               .type = PARAM_TEXT,
               .max = FORMULA_TEXT_MAX,
               .help = "How the score is computed, from metric names, numbers, + - * /, brackets, "
                       "min, max and abs. Up to 1,024 bytes.",
               .if_omitted = "the first metric"},
    [PERIOD] = {.keyword = "PERIOD",
                .type = PARAM_CHOICE,
                .fallback = PERIOD_NONE,
                .choices = period_unit_words,
                .help = "Starts the board empty every calendar day, ISO week or month.",
                .if_omitted = "no periods"},
    [ZONE] = {.keyword = "ZONE",
              .name = "zone",
              .type = PARAM_NAME,
              .help = "The IANA time zone of periods and window steps, such as Asia/Shanghai.",
              .if_omitted = "UTC"},
    [GRACE] = {.keyword = "GRACE",
               .name = "duration",
               .type = PARAM_DURATION,
               .help = "How long a period still takes writes after it ends, such as 10m.",
               .if_omitted = "0s"},
    [KEEP] = {.keyword = "KEEP",
              .name = "periods",
              .type = PARAM_INTEGER,
              .fallback = KEEP_DEFAULT,
              .max = BOARD_KEEP_MAX,
              .help = "How many periods before the current one stay readable, up to 10,000.",
              .if_omitted = "7 for a new board, otherwise unchanged"},
};

struct definition {
    struct board_defined fact;
    size_t metric_count;
    struct bytes names[METRICS_MAX];
    char joined_names[METRICS_MAX * (METRIC_NAME_MAX + 1)];
    struct formula formula;
};

static hotshelf_status add_metric(struct call *call, struct definition *definition,
                                  struct bytes name, int64_t fold)
{
    if (definition->metric_count == METRICS_MAX)
        return REFUSE(call, HOTSHELF_TOO_LARGE, "a board may have %d metrics", METRICS_MAX);
    if (name.size > METRIC_NAME_MAX)
        return REFUSE(call, HOTSHELF_TOO_LARGE, "metric %s has %zu bytes, and the limit is %d",
                      QUOTE(name), name.size, METRIC_NAME_MAX);
    for (size_t i = 0; i < definition->metric_count; i++)
        if (bytes_equal(definition->names[i], name))
            return REFUSE(call, HOTSHELF_INVALID, "metric %s is given twice", QUOTE(name));
    struct board_defined *fact = &definition->fact;
    size_t position = definition->metric_count++;
    definition->names[position] = name;
    fact->folds.given |= 1U << position;
    fact->folds.each[position] = fold;
    if (position > 0)
        definition->joined_names[fact->metrics.size++] = ',';
    bytes_copy(definition->joined_names + fact->metrics.size, name);
    fact->metrics = (struct bytes){definition->joined_names, fact->metrics.size + name.size};
    return HOTSHELF_OK;
}

static hotshelf_status add_window(struct call *call, struct definition *definition,
                                  int64_t window_ms, int64_t step_ms)
{
    struct board_defined *fact = &definition->fact;
    size_t position = definition->metric_count - 1;
    if (definition->metric_count == 0 || fact->windows_ms.given >> position & 1)
        return REFUSE(call, HOTSHELF_INVALID, "each WINDOW must follow a METRIC of its own");
    if (fact->folds.each[position] != METRIC_SUM)
        return REFUSE(call, HOTSHELF_INVALID, "metric %s has a WINDOW, so it must be a sum",
                      QUOTE(definition->names[position]));
    if (window_ms % step_ms != 0 || window_ms / step_ms > WINDOW_STEPS_MAX)
        return REFUSE(call, HOTSHELF_INVALID,
                      "the WINDOW of metric %s must be 1 to %d whole steps, not %" PRId64
                      " ms in steps of %" PRId64,
                      QUOTE(definition->names[position]), WINDOW_STEPS_MAX, window_ms, step_ms);
    if (fact->unit != PERIOD_NONE)
        return REFUSE(call, HOTSHELF_INVALID, "a board may have a WINDOW or a PERIOD, not both");
    fact->steps_ms.given = fact->windows_ms.given |= 1U << position;
    fact->windows_ms.each[position] = window_ms;
    fact->steps_ms.each[position] = step_ms;
    return HOTSHELF_OK;
}

static hotshelf_status read_metrics(struct call *call, struct definition *definition)
{
    const struct request *request = call->request;
    if (request->item_count == 0)
        return add_metric(call, definition, BYTES("score"), METRIC_SUM);
    hotshelf_status status = HOTSHELF_OK;
    for (size_t i = 0; i < request->item_count && !status; i++) {
        union arg first = request_item(request, i, 0);
        int64_t second = request_item(request, i, 1).number;
        status = request_clause(request, i) == METRIC
                     ? add_metric(call, definition, first.text, second)
                     : add_window(call, definition, first.number, second);
    }
    return status;
}

static bool uses_zone(const struct board_defined *fact)
{
    return fact->unit != PERIOD_NONE || fact->windows_ms.given;
}

/* An option that could have no effect may only state its default, or what the board has already. */
static hotshelf_status refuse_useless_options(struct call *call, const struct board *board,
                                              const struct board_defined *fact)
{
    if (fact->unit != PERIOD_NONE)
        return HOTSHELF_OK;
    const struct settings_given *settings = &fact->settings;
    if (settings->grace_ms != 0 && !(board && settings->grace_ms == board->settings.grace_ms))
        return REFUSE(call, HOTSHELF_INVALID, "GRACE needs a PERIOD");
    if (settings->keep != KEEP_DEFAULT && !(board && settings->keep == board->settings.keep))
        return REFUSE(call, HOTSHELF_INVALID, "KEEP needs a PERIOD");
    if (!uses_zone(fact) && !bytes_equal(fact->zone, BYTES("UTC")) &&
        !(board && bytes_equal(fact->zone, text_peek(&call->writer->state.heap, board->zone))))
        return REFUSE(call, HOTSHELF_INVALID, "ZONE needs a PERIOD or a WINDOW");
    return HOTSHELF_OK;
}

/* `board` is the one that has the name already, or null. */
static hotshelf_status read_definition(struct call *call, const struct board *board,
                                       struct definition *definition)
{
    const union arg *args = call->request->args;
    struct board_defined *fact = &definition->fact;
    *fact = (struct board_defined){
        .board = args[BOARD].text,
        .order = args[ORDER].number,
        .ties = args[TIES].number,
        .scale = args[SCALE].number,
        .settings = {args[SCORE].text, args[GRACE].number, args[KEEP].number},
        .unit = args[PERIOD].number,
        .zone = args[ZONE].text.data ? args[ZONE].text : BYTES("UTC"),
        .closed_through = PERIOD_MIN,
        .forgotten_through = PERIOD_MIN,
        .has_null_scores = 1,
    };
    if (board && !request_has(call->request, KEEP))
        fact->settings.keep = board->settings.keep;
    definition->metric_count = 0;
    hotshelf_status status = read_metrics(call, definition);
    if (status)
        return status;
    if (!fact->settings.formula.data)
        fact->settings.formula = definition->names[0];
    status =
        formula_compile(fact->settings.formula, fact->metrics, &definition->formula, call->refusal);
    if (status)
        return status;
    struct calendar calendar = {fact->unit, zones_find(&call->writer->state.zones, fact->zone)};
    if (!calendar.zone)
        return REFUSE(call, HOTSHELF_INVALID,
                      "ZONE must be an IANA name such as Asia/Shanghai, not %s", QUOTE(fact->zone));
    fact->span = calendar_span(&calendar, calendar_number_at(&calendar, call->now_ms));
    return refuse_useless_options(call, board, fact);
}

static bool has_same_metrics(const struct heap *heap, const struct board *board,
                             const struct definition *definition)
{
    const struct board_defined *fact = &definition->fact;
    const struct metric *metrics = heap_peek(heap, board->metrics);
    bool same = board->metric_count == definition->metric_count;
    for (size_t i = 0; same && i < definition->metric_count; i++)
        same = bytes_equal(metric_name(&metrics[i]), definition->names[i]) &&
               metrics[i].fold == fact->folds.each[i] &&
               metrics[i].window_ms == fact->windows_ms.each[i] &&
               metrics[i].step_ms == fact->steps_ms.each[i];
    return same;
}

/* "PERIOD" or "ZONE" if the definition changes that, else null. */
static const char *find_calendar_change(const struct heap *heap, const struct board *board,
                                        const struct board_defined *fact)
{
    if (board->unit != fact->unit)
        return "PERIOD";
    bool zone_counts = uses_zone(fact) || board->periods.count == 0;
    return zone_counts && !bytes_equal(text_peek(heap, board->zone), fact->zone) ? "ZONE" : NULL;
}

/* The first option that differs, of those that are fixed while there are members. Or null. */
static const char *find_schema_change(const struct heap *heap, const struct board *board,
                                      const struct definition *definition)
{
    const struct board_defined *fact = &definition->fact;
    return board->order != fact->order                  ? "ORDER"
           : board->ties != fact->ties                  ? "TIES"
           : board->scale != fact->scale                ? "SCALE"
           : !has_same_metrics(heap, board, definition) ? "METRIC list"
                                                        : find_calendar_change(heap, board, fact);
}

/* Closing a period cannot be undone, so leaving GRACE out must not cause it. */
static hotshelf_status refuse_silent_closing(struct call *call, const struct board *board)
{
    shm_ref ref = period_from(call->view, board, board->closed_through + 1);
    const struct period *period = ref ? view_peek(call->view, ref) : NULL;
    if (request_has(call->request, GRACE) || !period || period->number >= board->span.number)
        return HOTSHELF_OK;
    return REFUSE(call, HOTSHELF_CONFLICT,
                  "period %s of board %s still takes writes, and leaving GRACE out would close it "
                  "for good; give GRACE %" PRId64 "ms to keep it open, or GRACE 0s",
                  calendar_label(board->unit, period->number).text, QUOTE(board_name(board)),
                  board->settings.grace_ms);
}

static hotshelf_status define_again(struct call *call, const struct board *board,
                                    struct definition *definition)
{
    const struct heap *heap = &call->writer->state.heap;
    struct board_defined *fact = &definition->fact;
    hotshelf_status status = periods_catch_up(call, board);
    if (status)
        return status;
    const char *other = find_schema_change(heap, board, definition);
    if (other && board->periods.count > 0)
        return REFUSE(call, HOTSHELF_CONFLICT, "board %s has members, so its %s cannot change",
                      QUOTE(fact->board), other);
    if (other && !find_calendar_change(heap, board, fact)) {
        fact->span = board->span;
        fact->closed_through = periods_closed_through(call, board);
        fact->forgotten_through = board->forgotten_through;
    }
    if (other)
        return writer_emit(call, HEAP_GROW, &board_defined, fact);
    if (board->settings.grace_ms == fact->settings.grace_ms &&
        board->settings.keep == fact->settings.keep &&
        bytes_equal(text_peek(heap, board->settings.scoring.text), fact->settings.formula))
        return HOTSHELF_OK;
    status = refuse_silent_closing(call, board);
    return status ? status : rerank_to(call, board, &fact->settings, &definition->formula);
}

static hotshelf_status define(struct call *call)
{
    const struct board *board = board_named(&call->writer->state, call->request->args[BOARD].text);
    struct definition definition;
    hotshelf_status status;
    if (future_of(call))
        status = rerank_resume(call, board);
    else if (!(status = read_definition(call, board, &definition)))
        status = !board          ? writer_emit(call, HEAP_GROW, &board_defined, &definition.fact)
                 : board->rerank ? future_await(call)
                                 : define_again(call, board, &definition);
    return status ? status : reply_ok(call->reply);
}

const struct command board_define = {
    .name = "BOARD.DEFINE",
    .opcode = 0x0301,
    .flags = COMMAND_WRITE,
    .route = ROUTE_KEYED,
    .keys = {.first = 1, .last = 1},
    PARAMS(define_params),
    .run = WRITER_ONLY(define),
    .help = "Creates a leaderboard, or states its definition again. A new SCORE re-ranks it.",
    .example =
        "BOARD.DEFINE daily METRIC points sum METRIC streak max SCORE points+streak PERIOD day",
};

static const struct param drop_params[] = {BOARD_PARAM};

static hotshelf_status drop(struct call *call)
{
    const struct board *board;
    hotshelf_status status = board_require_caught_up(call, &board);
    if (status)
        return status;
    if (board->rerank)
        future_complete(call->writer, NULL);
    status = writer_emit(call, HEAP_DELETE, &board_dropped,
                         &(struct board_dropped){call->request->args[BOARD].text});
    return status ? status : reply_ok(call->reply);
}

const struct command board_drop = {
    .name = "BOARD.DROP",
    .opcode = 0x030b,
    .flags = COMMAND_WRITE,
    .route = ROUTE_KEYED,
    .keys = {.first = 1, .last = 1},
    PARAMS(drop_params),
    .run = WRITER_ONLY(drop),
    .help = "Forgets a board, with all its periods and producers.",
    .example = "BOARD.DROP daily",
};
