/* BOARD.DEFINE. */
#include "engine/core/writer.h"
#include "engine/domains/board/commands/board_handlers.h"
#include "engine/domains/board/model/board_facts.h"
#include "engine/domains/board/model/window.h"
#include "engine/domains/board/tasks/board_private.h"
#include "engine/domains/board/tasks/drop_task.h"
#include "engine/domains/board/tasks/period_rollover.h"
#include "engine/domains/board/tasks/shadow_task.h"
#include "engine/tasks/future.h"

#include <inttypes.h>

#define KEEP_DEFAULT 7

enum { ORDER = 1, TIES, SCALE, METRIC, WINDOW, CARRY, SCORE, PERIOD, ZONE, GRACE, KEEP, STARTS };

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
                .help = "Makes the sum metric before it count only recent values.",
                .if_omitted = "values count for ever"},
    [CARRY] = {.keyword = "CARRY",
               .type = PARAM_FLAG,
               .follows = true,
               .help = "Makes the metric before it start each period at the member's latest value. "
                       "Members then keep their groups too."},
    [SCORE] = {.keyword = "SCORE",
               .name = "formula",
               .type = PARAM_TEXT,
               .max = FORMULA_TEXT_MAX,
               .help = "How the score is computed, from metric names, numbers, + - * /, brackets, "
                       "if, min, max and abs. Up to 1,024 bytes.",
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
    [STARTS] = {.keyword = "STARTS",
                .name = "duration",
                .type = PARAM_DURATION,
                .help =
                    "How much later in local time each period starts, such as 4h for a day that "
                    "ends with the night shift, or 6d for weeks from Sunday.",
                .if_omitted = "0s"},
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
    struct schema_given *schema = &definition->fact.schema;
    size_t position = definition->metric_count++;
    definition->names[position] = name;
    schema->folds.given |= 1U << position;
    schema->folds.each[position] = fold;
    if (position > 0)
        definition->joined_names[schema->names.size++] = ',';
    bytes_copy(definition->joined_names + schema->names.size, name);
    schema->names = (struct bytes){definition->joined_names, schema->names.size + name.size};
    return HOTSHELF_OK;
}

static hotshelf_status add_window(struct call *call, struct definition *definition,
                                  int64_t window_ms, int64_t step_ms)
{
    struct schema_given *schema = &definition->fact.schema;
    size_t position = definition->metric_count - 1;
    if (definition->metric_count == 0 || schema->windows_ms.given >> position & 1)
        return REFUSE(call, HOTSHELF_INVALID, "each WINDOW must follow a METRIC of its own");
    if (schema->folds.each[position] != METRIC_SUM)
        return REFUSE(call, HOTSHELF_INVALID, "metric %s has a WINDOW, so it must be a sum",
                      QUOTE(definition->names[position]));
    if (window_ms % step_ms != 0 || window_ms / step_ms > WINDOW_STEPS_MAX)
        return REFUSE(call, HOTSHELF_INVALID,
                      "the WINDOW of metric %s must be 1 to %d whole steps, not %" PRId64
                      " ms in steps of %" PRId64,
                      QUOTE(definition->names[position]), WINDOW_STEPS_MAX, window_ms, step_ms);
    schema->steps_ms.given = schema->windows_ms.given |= 1U << position;
    schema->windows_ms.each[position] = window_ms;
    schema->steps_ms.each[position] = step_ms;
    return HOTSHELF_OK;
}

static hotshelf_status add_carry(struct call *call, struct definition *definition)
{
    if (definition->fact.unit == PERIOD_NONE)
        return REFUSE(call, HOTSHELF_INVALID, "CARRY needs a PERIOD");
    definition->fact.schema.carried |= (INT64_C(1) << definition->metric_count) / 2; /* the last */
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
        if (!status && request_clause_is_marked(request, i))
            status = add_carry(call, definition);
    }
    const struct schema_given *schema = &definition->fact.schema;
    uint32_t both = (uint32_t)schema->carried & schema->windows_ms.given;
    if (!status && both)
        return REFUSE(call, HOTSHELF_INVALID, "metric %s has a WINDOW, so it cannot CARRY",
                      QUOTE(definition->names[__builtin_ctz(both)]));
    return status;
}

static bool uses_zone(const struct board_defined *fact)
{
    return fact->unit != PERIOD_NONE || fact->schema.windows_ms.given;
}

/* An option that could have no effect may only state its default, or what the board has already. */
static hotshelf_status refuse_useless_options(struct call *call, const struct board *board,
                                              const struct board_defined *fact)
{
    int64_t days = calendar_shortest_days(fact->unit);
    if (fact->unit != PERIOD_NONE)
        return fact->shift_ms < days * DAY_MS
                   ? HOTSHELF_OK
                   : REFUSE(call, HOTSHELF_INVALID, "STARTS must be under %" PRId64 "d for a %s",
                            days, period_unit_words[fact->unit]);
    if (fact->shift_ms != 0)
        return REFUSE(call, HOTSHELF_INVALID, "STARTS needs a PERIOD");
    const struct settings_given *settings = &fact->settings;
    if (settings->grace_ms != 0 && !(board && settings->grace_ms == board->settings.grace_ms))
        return REFUSE(call, HOTSHELF_INVALID, "GRACE needs a PERIOD");
    if (settings->keep != KEEP_DEFAULT && !(board && settings->keep == board->settings.keep))
        return REFUSE(call, HOTSHELF_INVALID, "KEEP needs a PERIOD");
    if (!uses_zone(fact) && !bytes_equal(fact->schema.zone, BYTES("UTC")) &&
        !(board &&
          bytes_equal(fact->schema.zone, text_peek(&call->writer->state.heap, board->schema.zone))))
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
        .schema.zone = args[ZONE].text.data ? args[ZONE].text : BYTES("UTC"),
        .closed_through = PERIOD_MIN,
        .forgotten_through = PERIOD_MIN,
        .has_null_scores = 1,
        .shift_ms = args[STARTS].number,
    };
    if (board && !request_has(call->request, KEEP))
        fact->settings.keep = board->settings.keep;
    definition->metric_count = 0;
    hotshelf_status status = read_metrics(call, definition);
    if (status)
        return status;
    if (!fact->settings.formula.data)
        fact->settings.formula = definition->names[0];
    status = formula_compile(fact->settings.formula, fact->schema.names, &definition->formula,
                             call->refusal);
    if (status)
        return status;
    struct calendar calendar = {fact->unit,
                                zones_find(&call->writer->state.zones, fact->schema.zone),
                                .shift_ms = fact->shift_ms};
    if (!calendar.zone)
        return REFUSE(call, HOTSHELF_INVALID,
                      "ZONE must be an IANA name such as Asia/Shanghai, not %s",
                      QUOTE(fact->schema.zone));
    if (!(status = refuse_useless_options(call, board, fact)))
        fact->span = calendar_span(&calendar, calendar_number_at(&calendar, call->now_ms));
    return status;
}

static bool has_data(const struct board *board)
{
    return board->periods.count > 0 || board->carried.count > 0;
}

/* "PERIOD", "STARTS" or "ZONE" if the definition changes that, else null. */
static const char *find_calendar_change(const struct heap *heap, const struct board *board,
                                        const struct board_defined *fact)
{
    if (board->unit != fact->unit || board->shift_ms != fact->shift_ms)
        return board->unit != fact->unit ? "PERIOD" : "STARTS";
    bool zone_counts =
        board->unit != PERIOD_NONE || board->schema.windowed_count > 0 || !has_data(board);
    return zone_counts && !bytes_equal(text_peek(heap, board->schema.zone), fact->schema.zone)
               ? "ZONE"
               : NULL;
}

/* The first option that differs, of those that stored values depend on. Or null. */
static const char *find_value_change(const struct heap *heap, const struct board *board,
                                     const struct board_defined *fact)
{
    return board->scale != fact->scale ? "SCALE"
           : !schema_is_prefix(&heap->latest, &board->schema, &fact->schema)
               ? "METRIC list"
               : find_calendar_change(heap, board, fact);
}

static const char *find_order_change(const struct board *board, const struct board_defined *fact)
{
    return board->order != fact->order ? "ORDER" : board->ties != fact->ties ? "TIES" : NULL;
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

static hotshelf_status define_afresh(struct call *call, const struct board *board,
                                     struct board_defined *fact)
{
    const struct heap *heap = &call->writer->state.heap;
    const char *of_values = find_value_change(heap, board, fact);
    const char *other = find_order_change(board, fact) ? find_order_change(board, fact) : of_values;
    if (board->periods.count > 0)
        return REFUSE(call, HOTSHELF_CONFLICT, "board %s has members, so its %s cannot change%s",
                      QUOTE(fact->board), other,
                      *other == 'M' ? ", except by new metrics at its end" : "");
    if (of_values && board->carried.count > 0)
        return REFUSE(call, HOTSHELF_CONFLICT,
                      "board %s has carried values, so its %s cannot change", QUOTE(fact->board),
                      of_values);
    if (!find_calendar_change(heap, board, fact)) {
        fact->span = board->span;
        fact->closed_through = periods_closed_through(call, board);
        fact->forgotten_through = board->forgotten_through;
    }
    return writer_emit(call, HEAP_GROW, &board_defined, fact);
}

static hotshelf_status define_again(struct call *call, const struct board *board,
                                    struct definition *definition)
{
    const struct heap *heap = &call->writer->state.heap;
    struct board_defined *fact = &definition->fact;
    hotshelf_status status = periods_catch_up(call, board);
    if (status)
        return status;
    if (find_order_change(board, fact) || find_value_change(heap, board, fact))
        return define_afresh(call, board, fact);
    bool adds_metrics = definition->metric_count > board->schema.metric_count;
    if (!adds_metrics && board->settings.grace_ms == fact->settings.grace_ms &&
        board->settings.keep == fact->settings.keep &&
        bytes_equal(text_peek(heap, board->settings.scoring.text), fact->settings.formula))
        return HOTSHELF_OK;
    if ((status = refuse_silent_closing(call, board)))
        return status;
    return shadow_retune(call, board, &fact->settings, adds_metrics ? &fact->schema : NULL,
                         &definition->formula);
}

static hotshelf_status define_new(struct call *call, const struct board_defined *fact)
{
    hotshelf_status status = writer_emit(call, HEAP_GROW, &board_defined, fact);
    if (!status) {
        uint8_t meter = board_named(&call->writer->state, fact->board)->meter;
        board_private_of(call->writer)->meters[meter] = (struct board_meter){0};
    }
    return status;
}

static hotshelf_status define(struct call *call)
{
    const struct board *board = board_named(&call->writer->state, call->request->args[BOARD].text);
    struct definition definition;
    hotshelf_status status;
    if (future_of(call))
        status = shadow_resume(call, board);
    else if (!(status = read_definition(call, board, &definition)))
        status = !board ? define_new(call, &definition.fact)
                 : board_has_shadow(board) || board_is_leaving(call->writer, board)
                     ? future_await(call)
                     : define_again(call, board, &definition);
    return status ? status : reply_ok(call->reply);
}

const struct command board_define = {
    .name = "BOARD.DEFINE",
    .opcode = 0x0301,
    .flags = COMMAND_WRITE,
    .is_audited = true,
    .route = ROUTE_KEYED,
    .keys = {.first = 1, .last = 1},
    PARAMS(define_params),
    .run = WRITER_ONLY(define),
    .help = "Creates a leaderboard, or states its definition again. A new SCORE re-ranks it.",
    .example =
        "BOARD.DEFINE daily METRIC points sum METRIC streak max SCORE points+streak PERIOD day",
};
