/* BOARD.RECORD, BOARD.SET, BOARD.REMOVE and BOARD.SKIP. */
#include "engine/command/fixed_binder.h"
#include "engine/core/writer.h"
#include "engine/domains/board/commands/board_handlers.h"
#include "engine/domains/board/commands/selection.h"
#include "engine/domains/board/model/freeze.h"
#include "engine/domains/board/model/producer.h"
#include "engine/domains/board/model/window.h"
#include "engine/domains/board/tasks/member_change.h"
#include "engine/domains/board/tasks/period_rollover.h"
#include "engine/domains/board/tasks/window_expiry.h"
#include "engine/values/midnight.h"

#include <inttypes.h>

#define AHEAD_MAX_MS (60 * SECOND_MS)

#define GROUP_TO_JOIN                                                                              \
    BOARD_GROUP_OPTION,                                                                            \
        .help = "Moves the member to this group, where it is ranked as well as board-wide.",       \
        .if_omitted = "its current group, if any"

enum { GROUP = RECORD_GROUP, SET_PERIOD = 3, REMOVE_PERIOD = 2 };
enum { COLUMN_NAME, COLUMN_VALUE };

static const struct param columns[] = {
    [COLUMN_NAME] = {.name = "name",
                     .type = PARAM_IDENTIFIER,
                     .help = "One of the board's metrics."},
    [COLUMN_VALUE] = {.name = "value",
                      .type = PARAM_DECIMAL,
                      .help = "A number, with no more decimals than the board's SCALE."},
};

/* The working state of a BOARD.RECORD or BOARD.SET, from which its fact is built. */
struct change {
    const struct request *request;
    struct refusal *refusal;
    int64_t now_ms, at_ms;
    struct member_ref member;
    const struct member_metrics *stored;
    struct metric_values values;
    struct window_sums sums;
    struct member_scored fact;
};

static hotshelf_status refuse_overflow(struct change *change, const char *what)
{
    return refusal_set(change->refusal, HOTSHELF_OVERFLOW,
                       "%s of member %s would not fit in 64 bits at SCALE %d", what,
                       QUOTE(change->fact.member), change->member.board->scale);
}

static hotshelf_status fold_windowed(struct change *change, size_t position, int64_t value)
{
    const struct metric *metric = &change->member.metrics[position];
    if (change->request->command == &board_set)
        return refusal_set(change->refusal, HOTSHELF_INVALID,
                           "metric %s has a window, so it cannot be set",
                           QUOTE(metric_name(metric)));
    int64_t end_ms = change->sums.ends_ms[metric->slot];
    if (end_ms <= change->now_ms)
        return HOTSHELF_OK;
    int128 total = change->sums.totals[metric->slot] += value;
    int64_t *in_step = &change->sums.in_step[metric->slot];
    if (total != saturate(total) || __builtin_add_overflow(*in_step, value, in_step))
        return refuse_overflow(change, QUOTE(metric_name(metric)));
    change->values.each[position] = (int64_t)total;
    change->fact.at_ms = change->at_ms;
    change->fact.values.given |= 1U << position;
    change->fact.values.each[position] = *in_step;
    if (change->member.board->is_zoned) {
        change->fact.ends_ms.given |= 1U << position;
        change->fact.ends_ms.each[position] = end_ms;
    }
    return HOTSHELF_OK;
}

static hotshelf_status take_value(struct change *change, size_t position, int64_t value)
{
    change->values.recorded |= 1U << position;
    change->fact.values.given |= 1U << position;
    change->fact.values.each[position] = change->values.each[position] = value;
    return HOTSHELF_OK;
}

/*
 * An unchanged value is stored again if its time is later, since the next value must beat that
 * time.
 */
static hotshelf_status fold_last(struct change *change, size_t position, int64_t value)
{
    if (change->stored && change->stored->recorded >> position & 1) {
        int64_t stored_ms = change->stored->values[change->member.metrics[position].time_slot];
        bool is_possible = stored_ms <= change->now_ms + AHEAD_MAX_MS; /* else time has gone back */
        if ((change->at_ms < stored_ms && is_possible && change->request->command != &board_set) ||
            (change->at_ms == stored_ms && value == change->values.each[position]))
            return HOTSHELF_OK;
    }
    change->fact.last_ms = change->at_ms;
    return take_value(change, position, value);
}

static hotshelf_status fold_plain(struct change *change, size_t position, int64_t value)
{
    const struct metric *metric = &change->member.metrics[position];
    if (metric->fold == METRIC_LAST)
        return fold_last(change, position, value);
    const struct metric_values *values = &change->values;
    int64_t before = values->each[position];
    bool recorded = values->recorded >> position & 1;
    uint8_t fold = !recorded || change->request->command == &board_set ? METRIC_LAST : metric->fold;
    if (fold == METRIC_SUM && __builtin_add_overflow(before, value, &value))
        return refuse_overflow(change, QUOTE(metric_name(metric)));
    if (recorded && (value == before || (fold == METRIC_MAX && value < before) ||
                     (fold == METRIC_MIN && value > before)))
        return HOTSHELF_OK;
    return take_value(change, position, value);
}

/* Starts at `*position`, since callers tend to name metrics in the order of the definition. */
static bool find_metric(const struct member_ref *member, struct bytes name, size_t *position)
{
    for (size_t tried = 0; tried < member->board->metric_count; tried++, ++*position) {
        *position = *position < member->board->metric_count ? *position : 0;
        if (bytes_equal(metric_name(&member->metrics[*position]), name))
            return true;
    }
    return false;
}

static hotshelf_status fold_items(struct change *change)
{
    const struct board *board = change->member.board;
    hotshelf_status status = HOTSHELF_OK;
    for (size_t i = 0, position = 0; i < change->request->item_count && !status; i++, position++) {
        const hotshelf_value *item = request_columns(change->request, i, COUNT_OF(columns));
        struct bytes name = {item[COLUMN_NAME].bytes.data, item[COLUMN_NAME].bytes.size};
        if (!find_metric(&change->member, name, &position))
            return refusal_set(change->refusal, HOTSHELF_INVALID, "board %s has no metric %s",
                               QUOTE(board_name(board)), QUOTE(name));
        int64_t value;
        status = decimal_units(item[COLUMN_VALUE].decimal, board->scale, &value);
        if (status == HOTSHELF_INVALID)
            return refusal_set(change->refusal, status,
                               "the value of %s has more decimals than the board's SCALE %d",
                               QUOTE(name), board->scale);
        status = status ? refuse_overflow(change, QUOTE(name))
                 : change->member.metrics[position].window_ms
                     ? fold_windowed(change, position, value)
                     : fold_plain(change, position, value);
    }
    return status;
}

/* Fills in the fact, given the member and, on a board with windows, the sums. */
static hotshelf_status build_fact(struct change *change, struct view *view)
{
    const struct member_ref *member = &change->member;
    const struct member_metrics *stored = change->stored = member_stored_metrics(view, member);
    metric_values_from(&change->values, member->board, member->metrics, stored);
    for (size_t i = 0; member->board->windows && i < member->board->metric_count; i++)
        if (member->metrics[i].window_ms)
            change->values.each[i] = saturate(change->sums.totals[member->metrics[i].slot]);
    member_draft(&change->fact, member);
    struct bytes group = change->request->args[GROUP].text;
    if (group.data && !(stored && text_same(group, standings_peek_group_name(view, stored->group))))
        change->fact.group = group;
    hotshelf_status status = fold_items(change);
    if (!status && !member_score(&change->fact, view, &change->values))
        return refuse_overflow(change, "the score");
    return status;
}

static void probe_member(struct probe *probe, struct view *view, const struct root *root)
{
    const union arg *args = probe->request->args;
    shm_ref ref = probe_key(probe, view, &root->boards, args[BOARD].text);
    const struct board *board = ref ? view_peek(view, ref) : NULL;
    if (board)
        member_probe(probe, view, board, board->current, args[BOARD_MEMBER].text);
}

static hotshelf_status catch_up_windows(struct call *call, struct change *change)
{
    const struct board *board = change->member.board;
    struct bytes name = change->member.ranked.key.name;
    struct zone *zone = board->is_zoned ? period_calendar(call, board).zone : NULL;
    window_sum(call->view, board, name, zone, change->at_ms, &change->sums);
    if (change->sums.first_end_ms <= call->now_ms) {
        hotshelf_status status = window_catch_up(call, &change->member);
        if (status)
            return status;
        window_sum(call->view, board, name, zone, change->at_ms, &change->sums);
    }
    if (change->sums.rows >= WINDOW_ROWS_MAX)
        return REFUSE(call, HOTSHELF_TOO_LARGE,
                      "member %s has values in %d steps, which is the limit", QUOTE(name),
                      WINDOW_ROWS_MAX);
    return HOTSHELF_OK;
}

static bool changes_member(const struct change *change)
{
    const struct member_scored *fact = &change->fact;
    if (change->member.ranked.record)
        return fact->values.given || fact->group.data;
    return fact->values.given || !board_is_all_windows(change->member.board);
}

static hotshelf_status write_metrics(struct call *call, const struct board *board,
                                     const struct period_span *span, int64_t at_ms,
                                     const struct producer_advanced *producer)
{
    struct change change;
    change.request = call->request;
    change.refusal = call->refusal;
    change.now_ms = call->now_ms;
    change.at_ms = at_ms;
    member_find(&change.member, call->view, board, span->number,
                call->request->args[BOARD_MEMBER].text);
    hotshelf_status status = board->windows ? catch_up_windows(call, &change) : HOTSHELF_OK;
    if (status || (status = build_fact(&change, call->view)))
        return status;
    call->writer->effort += formula_effort(member_formula(call->view, &change.member)) - 1;
    bool changes = changes_member(&change);
    if ((changes || producer) && (status = writer_step(call, HEAP_GROW)))
        return status;
    if (changes && !change.member.period)
        writer_add(call, &period_opened,
                   &(struct period_opened){change.fact.board, span->number, span->ends_ms});
    if (changes)
        writer_add(call, &member_scored, &change.fact);
    if (producer)
        writer_add(call, &producer_advanced, producer);
    if (score_is_null(change.fact.score, member_scoring(&change.member)->is_nullable))
        reply_null(call->reply);
    else
        reply_decimal(call->reply, change.fact.score, board->scale);
    return HOTSHELF_OK;
}

/* Gives the span of a period, or refuses one that is closed. The board must be caught up. */
static hotshelf_status find_open(struct call *call, const struct board *board, int64_t number,
                                 struct period_span *span)
{
    *span = board->span;
    if (number == span->number)
        return HOTSHELF_OK;
    /*
     * A period with members is open until it has been closed by a fact; an empty one, until its
     * grace ends.
     */
    bool open = number > board->closed_through;
    span->number = number;
    if (open && !period_find(call->view, board, number)) {
        struct calendar calendar = period_calendar(call, board);
        *span = calendar_span(&calendar, number);
        open = call->now_ms < span->ends_ms + board->settings.grace_ms;
    }
    return open ? HOTSHELF_OK
                : REFUSE(call, HOTSHELF_LATE, "period %s of board %s is closed",
                         calendar_label(board->unit, number).text, QUOTE(board_name(board)));
}

static hotshelf_status find_open_by_label(struct call *call, const struct board *board,
                                          struct bytes label, struct period_span *span)
{
    int64_t number = board->span.number;
    hotshelf_status status = label.data ? selection_parse_label(call, board, label, &number) : 0;
    return status ? status : find_open(call, board, number, span);
}

static int64_t number_at(struct call *call, const struct board *board, int64_t at_ms)
{
    if (at_ms >= board->span.starts_ms && at_ms < board->span.ends_ms)
        return board->span.number;
    struct calendar calendar = period_calendar(call, board);
    return calendar_number_at(&calendar, at_ms);
}

/* `at_ms` is the record's AT, or UNSET. */
static hotshelf_status admit_new_producer(struct call *call, const struct board *board,
                                          struct bytes name, int64_t at_ms)
{
    if (board->producers.count >= PRODUCERS_MAX)
        return REFUSE(call, HOTSHELF_TOO_LARGE,
                      "board %s has %d producers, which is the limit; one is forgotten when it has "
                      "been idle for %d days",
                      QUOTE(board_name(board)), PRODUCERS_MAX, PRODUCER_IDLE_DAYS);
    if (board->forgotten_active_ms != UNSET && at_ms <= board->forgotten_active_ms + AHEAD_MAX_MS)
        return REFUSE(call, HOTSHELF_LATE,
                      "producer %s is new, or was forgotten after %d idle days, and a record this "
                      "old may be a replay; give its last number with BOARD.SKIP first",
                      QUOTE(name), PRODUCER_IDLE_DAYS);
    return HOTSHELF_OK;
}

/* Says whether the fact's number has been seen already. The caller then has nothing to emit. */
static hotshelf_status admit_producer(struct call *call, const struct board *board,
                                      const struct producer_advanced *fact, int64_t at_ms,
                                      bool *replayed)
{
    const struct producer *known = producer_find(call->view, board, fact->producer);
    *replayed = known && fact->last <= known->last;
    if (!known)
        return admit_new_producer(call, board, fact->producer, at_ms);
    if (!*replayed || call->now_ms < midnight_after(known->active_ms, 0))
        return HOTSHELF_OK;
    /* A producer that sends only replays is not idle: once forgotten, it would be counted twice. */
    return writer_emit(
        call, HEAP_FREE, &producer_advanced,
        &(struct producer_advanced){fact->board, fact->producer, known->last, UNSET});
}

static const struct param record_params[] = {
    BOARD_MEMBER_PARAMS,
    [GROUP] = {GROUP_TO_JOIN},
    [RECORD_AT] = {.keyword = "AT",
                   .name = "time",
                   .type = PARAM_TIME,
                   .fallback = UNSET,
                   .help = "When it happened, in Unix milliseconds and at most a minute ahead. "
                           "This picks the period or the window step.",
                   .if_omitted = "now"},
    [RECORD_PRODUCER] = {.keyword = "SEQ",
                         .name = "producer",
                         .type = PARAM_NAME,
                         .help = "Names the sender, so that a record which is sent twice counts "
                                 "once. A board may have 10,000 producers.",
                         .if_omitted = "no check for replays"},
    [RECORD_NUMBER] = {.name = "n",
                       .type = PARAM_INTEGER,
                       .follows = true,
                       .max = INT64_MAX,
                       .help = "The record's sequence number. One that is no higher than the "
                               "producer's last changes nothing, and gets a null reply.",
                       .if_omitted = "no check for replays"},
    {.keyword = "METRICS",
     .type = PARAM_LIST,
     .min = 1,
     COLUMNS(columns),
     .help = "The values to record. Each combines with its metric by sum, last, max or min, as "
             "defined."},
};

FIXED_BINDER(record_params);

static hotshelf_status record(struct call *call)
{
    const union arg *args = call->request->args;
    const struct board *board;
    hotshelf_status status = board_require_caught_up(call, &board);
    struct producer_advanced producer = {args[BOARD].text, args[RECORD_PRODUCER].text,
                                         args[RECORD_NUMBER].number, UNSET};
    bool replayed = false;
    if (!status && producer.producer.data)
        status = admit_producer(call, board, &producer, args[RECORD_AT].number, &replayed);
    if (status)
        return status;
    if (replayed) {
        reply_null(call->reply);
        return HOTSHELF_OK;
    }
    int64_t at_ms = args[RECORD_AT].number == UNSET ? call->now_ms : args[RECORD_AT].number;
    if (at_ms > call->now_ms + AHEAD_MAX_MS)
        return REFUSE(call, HOTSHELF_INVALID,
                      "AT %" PRId64 " is more than a minute ahead of the time, %" PRId64, at_ms,
                      call->now_ms);
    struct period_span span;
    status = find_open(call, board, number_at(call, board, at_ms), &span);
    return status ? status
                  : write_metrics(call, board, &span, at_ms,
                                  producer.producer.data ? &producer : NULL);
}

const struct command board_record = {
    .name = "BOARD.RECORD",
    .opcode = 0x0302,
    .flags = COMMAND_WRITE,
    .route = ROUTE_KEYED,
    .keys = {.first = 1, .last = 1},
    PARAMS_WITH_BINDER(record_params),
    .run = WRITER_ONLY(record),
    .probe = WRITER_ONLY(probe_member),
    .help = "Folds values into a member's metrics, and replies the new score.",
    .example = "BOARD.RECORD daily ann GROUP north METRICS points 25 streak 3",
};

static const struct param set_params[] = {
    BOARD_MEMBER_PARAMS,
    [GROUP] = {GROUP_TO_JOIN},
    [SET_PERIOD] = {BOARD_PERIOD_OPTION},
    {.keyword = "METRICS",
     .type = PARAM_LIST,
     .min = 1,
     COLUMNS(columns),
     .help = "The metrics to overwrite; the others stay. One with a window cannot be set."},
};

static hotshelf_status set(struct call *call)
{
    const struct board *board;
    struct period_span span;
    hotshelf_status status = board_require_caught_up(call, &board);
    if (status ||
        (status = find_open_by_label(call, board, call->request->args[SET_PERIOD].text, &span)))
        return status;
    return write_metrics(call, board, &span, call->now_ms, NULL);
}

const struct command board_set = {
    .name = "BOARD.SET",
    .opcode = 0x0306,
    .flags = COMMAND_WRITE,
    .route = ROUTE_KEYED,
    .keys = {.first = 1, .last = 1},
    PARAMS(set_params),
    .run = WRITER_ONLY(set),
    .probe = WRITER_ONLY(probe_member),
    .help = "Overwrites some of a member's metrics, and replies the new score.",
    .example = "BOARD.SET daily bob METRICS points 40",
};

static const struct param remove_params[] = {
    BOARD_MEMBER_PARAMS,
    [REMOVE_PERIOD] = {BOARD_PERIOD_OPTION},
};

static hotshelf_status remove_member(struct call *call)
{
    const union arg *args = call->request->args;
    const struct board *board;
    struct period_span span;
    hotshelf_status status = board_require_caught_up(call, &board);
    if (status || (status = find_open_by_label(call, board, args[REMOVE_PERIOD].text, &span)))
        return status;
    struct member_ref member;
    member_find(&member, call->view, board, span.number, args[BOARD_MEMBER].text);
    if (board->windows && (status = window_catch_up(call, &member)))
        return status;
    bool is_pinned = frozen_has(call->view, board, args[BOARD_MEMBER].text);
    bool is_there = member.ranked.record || is_pinned;
    if (is_there && (status = writer_step(call, HEAP_DELETE)))
        return status;
    if (member.ranked.record)
        member_remove(call, &member);
    if (is_pinned)
        writer_add(call, &freeze_changed,
                   &(struct freeze_changed){args[BOARD].text, true, args[BOARD_MEMBER].text});
    reply_integer(call->reply, is_there);
    return HOTSHELF_OK;
}

const struct command board_remove = {
    .name = "BOARD.REMOVE",
    .opcode = 0x0307,
    .flags = COMMAND_WRITE,
    .route = ROUTE_KEYED,
    .keys = {.first = 1, .last = 1},
    PARAMS(remove_params),
    .run = WRITER_ONLY(remove_member),
    .help = "Takes a member off a board, and out of its frozen rows. Replies 1 if it was there.",
    .example = "BOARD.REMOVE daily cat",
};

enum { SKIP_PRODUCER = 1, SKIP_NUMBER };

static const struct param skip_params[] = {
    BOARD_PARAM,
    [SKIP_PRODUCER] = {.name = "producer",
                       .type = PARAM_NAME,
                       .help = "The producer, as named in BOARD.RECORD's SEQ."},
    [SKIP_NUMBER] =
        {.name = "n",
         .type = PARAM_INTEGER,
         .max = INT64_MAX,
         .help =
             "The producer's last number is raised to this, so records up to it count as replays."},
};

static hotshelf_status skip(struct call *call)
{
    const union arg *args = call->request->args;
    struct producer_advanced fact = {args[BOARD].text, args[SKIP_PRODUCER].text,
                                     args[SKIP_NUMBER].number, UNSET};
    const struct board *board;
    bool is_past;
    hotshelf_status status = board_require(call, NULL, &board);
    if (status || (status = admit_producer(call, board, &fact, UNSET, &is_past)))
        return status;
    if (!is_past)
        status = writer_emit(call, HEAP_GROW, &producer_advanced, &fact);
    return status ? status : reply_ok(call->reply);
}

const struct command board_skip = {
    .name = "BOARD.SKIP",
    .opcode = 0x030e,
    .flags = COMMAND_WRITE,
    .route = ROUTE_KEYED,
    .keys = {.first = 1, .last = 1},
    PARAMS(skip_params),
    .run = WRITER_ONLY(skip),
    .help = "Gives up a producer's records through number n, so that its later ones need not wait.",
    .example = "BOARD.SKIP daily game-server-1 42",
};
