/* BOARD.RECORD, BOARD.SET, BOARD.REMOVE and BOARD.SKIP. */
#include "engine/core/writer.h"
#include "engine/domains/board/commands/board_handlers.h"
#include "engine/domains/board/commands/selection.h"
#include "engine/domains/board/model/freeze.h"
#include "engine/domains/board/model/producer.h"
#include "engine/domains/board/model/window.h"
#include "engine/domains/board/tasks/member_change.h"
#include "engine/domains/board/tasks/period_rollover.h"
#include "engine/domains/board/tasks/window_expiry.h"

#include <inttypes.h>

#define AHEAD_MAX_MS (60 * SECOND_MS)

enum { GROUP = RECORD_GROUP, SET_PERIOD = 3, REMOVE_PERIOD = 2 };
enum { COLUMN_NAME, COLUMN_VALUE };

static const struct param columns[] = {
    [COLUMN_NAME] = {.name = "name", .type = PARAM_IDENTIFIER},
    [COLUMN_VALUE] = {.name = "value", .type = PARAM_DECIMAL},
};

/* A write on its way to being a fact. */
struct change {
    const struct request *request;
    struct refusal *refusal;
    int64_t now_ms, at_ms;
    struct seat seat;
    const struct sheet *sheet;
    struct tally tally;
    struct window_sums sums;
    struct member_scored fact;
};

static hotshelf_status refuse_overflow(struct change *change, const char *what)
{
    return refusal_set(change->refusal, HOTSHELF_OVERFLOW,
                       "%s of member %s would not fit in 64 bits at SCALE %d", what,
                       QUOTE(change->fact.member), change->seat.board->scale);
}

static hotshelf_status fold_windowed(struct change *change, size_t position, int64_t value)
{
    const struct metric *metric = &change->seat.metrics[position];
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
    change->tally.values[position] = (int64_t)total;
    change->fact.at_ms = change->at_ms;
    change->fact.values.given |= 1U << position;
    change->fact.values.each[position] = *in_step;
    if (change->seat.board->is_zoned) {
        change->fact.ends_ms.given |= 1U << position;
        change->fact.ends_ms.each[position] = end_ms;
    }
    return HOTSHELF_OK;
}

static hotshelf_status take_value(struct change *change, size_t position, int64_t value)
{
    change->tally.recorded |= 1U << position;
    change->fact.values.given |= 1U << position;
    change->fact.values.each[position] = change->tally.values[position] = value;
    return HOTSHELF_OK;
}

/* An unchanged value is stored again for its later time, which the next one has to beat. */
static hotshelf_status fold_last(struct change *change, size_t position, int64_t value)
{
    if (change->sheet && change->sheet->recorded >> position & 1) {
        int64_t stored_ms = change->sheet->values[change->seat.metrics[position].time_slot];
        bool is_possible = stored_ms <= change->now_ms + AHEAD_MAX_MS; /* else time has gone back */
        if ((change->at_ms < stored_ms && is_possible && change->request->command != &board_set) ||
            (change->at_ms == stored_ms && value == change->tally.values[position]))
            return HOTSHELF_OK;
    }
    change->fact.last_ms = change->at_ms;
    return take_value(change, position, value);
}

static hotshelf_status fold_plain(struct change *change, size_t position, int64_t value)
{
    const struct metric *metric = &change->seat.metrics[position];
    if (metric->fold == METRIC_LAST)
        return fold_last(change, position, value);
    const struct tally *tally = &change->tally;
    int64_t before = tally->values[position];
    bool recorded = tally->recorded >> position & 1;
    uint8_t fold = !recorded || change->request->command == &board_set ? METRIC_LAST : metric->fold;
    if (fold == METRIC_SUM && __builtin_add_overflow(before, value, &value))
        return refuse_overflow(change, QUOTE(metric_name(metric)));
    if (recorded && (value == before || (fold == METRIC_MAX && value < before) ||
                     (fold == METRIC_MIN && value > before)))
        return HOTSHELF_OK;
    return take_value(change, position, value);
}

/* Starts at `*position`, since callers tend to name metrics in the order of the definition. */
static bool find_metric(const struct seat *seat, struct bytes name, size_t *position)
{
    for (size_t tried = 0; tried < seat->board->metric_count; tried++, ++*position) {
        *position = *position < seat->board->metric_count ? *position : 0;
        if (bytes_equal(metric_name(&seat->metrics[*position]), name))
            return true;
    }
    return false;
}

static hotshelf_status fold_items(struct change *change)
{
    const struct board *board = change->seat.board;
    hotshelf_status status = HOTSHELF_OK;
    for (size_t i = 0, position = 0; i < change->request->item_count && !status; i++, position++) {
        struct bytes name = request_item(change->request, i, COLUMN_NAME).text;
        if (!find_metric(&change->seat, name, &position))
            return refusal_set(change->refusal, HOTSHELF_INVALID, "board %s has no metric %s",
                               QUOTE(board_name(board)), QUOTE(name));
        int64_t value;
        status = decimal_units(request_item(change->request, i, COLUMN_VALUE).decimal, board->scale,
                               &value);
        if (status == HOTSHELF_INVALID)
            return refusal_set(change->refusal, status,
                               "the value of %s has more decimals than the board's SCALE %d",
                               QUOTE(name), board->scale);
        status = status                                     ? refuse_overflow(change, QUOTE(name))
                 : change->seat.metrics[position].window_ms ? fold_windowed(change, position, value)
                                                            : fold_plain(change, position, value);
    }
    return status;
}

/* Fills in the fact, given the seat and, on a board with windows, the sums. */
static hotshelf_status work_out(struct change *change, struct view *view)
{
    const struct seat *seat = &change->seat;
    const struct sheet *sheet = change->sheet = seat_sheet(view, seat);
    tally_of_sheet(&change->tally, seat->board, seat->metrics, sheet);
    for (size_t i = 0; seat->board->windows && i < seat->board->metric_count; i++)
        if (seat->metrics[i].window_ms)
            change->tally.values[i] = saturate(change->sums.totals[seat->metrics[i].slot]);
    member_draft(&change->fact, seat);
    struct bytes group = change->request->args[GROUP].text;
    if (group.data && !(sheet && text_same(group, standings_peek_group_name(view, sheet->group))))
        change->fact.group = group;
    hotshelf_status status = fold_items(change);
    if (!status && !member_score(&change->fact, view, &change->tally))
        return refuse_overflow(change, "the score");
    return status;
}

static void plan(struct probe *probe, struct view *view, const struct tree_key *key)
{
    const struct board *board = probe->subject;
    struct refusal refusal;
    struct change change;
    change.request = probe->request;
    change.refusal = &refusal;
    /* For a guess at the score, every value counts, and any step will do. */
    change.now_ms = 0;
    change.at_ms = TIME_MAX_MS;
    seat_in_period(&change.seat, view, board, board->span.number);
    change.seat.member = (struct ranking_member){
        probe->index.record, key ? *key : (struct tree_key){.name = probe->member}};
    if (board->windows)
        window_sum(view, board, probe->member, NULL, 0, &change.sums);
    if (work_out(&change, view) == HOTSHELF_OK)
        seat_plan(probe, view, &change.seat, &change.fact);
}

static void prefetch(struct probe *probe, struct view *view, const struct root *root)
{
    const union arg *args = probe->request->args;
    const struct board *board = board_find(view, root, args[BOARD].text, NULL);
    if (!board || !board->current)
        return;
    const struct period *period = view_peek(view, board->current);
    ranking_probe(probe, view, &period->standings.ranking, args[BOARD_MEMBER].text, plan);
    probe->subject = board;
    window_probe(probe, view, board);
}

static hotshelf_status catch_up_windows(struct call *call, struct change *change)
{
    const struct board *board = change->seat.board;
    struct bytes name = change->seat.member.key.name;
    struct zone *zone = board->is_zoned ? period_calendar(call, board).zone : NULL;
    window_sum(call->view, board, name, zone, change->at_ms, &change->sums);
    if (change->sums.first_end_ms <= call->now_ms) {
        hotshelf_status status = window_catch_up(call, &change->seat);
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
    if (change->seat.member.record)
        return fact->values.given || fact->group.data;
    return fact->values.given || !board_is_all_windows(change->seat.board);
}

static hotshelf_status write_metrics(struct call *call, const struct board *board,
                                     const struct period_span *span, int64_t at_ms,
                                     const struct producer_moved *producer)
{
    struct change change;
    change.request = call->request;
    change.refusal = call->refusal;
    change.now_ms = call->now_ms;
    change.at_ms = at_ms;
    seat_find(&change.seat, call->view, board, span->number,
              call->request->args[BOARD_MEMBER].text);
    hotshelf_status status = board->windows ? catch_up_windows(call, &change) : HOTSHELF_OK;
    if (status || (status = work_out(&change, call->view)))
        return status;
    call->writer->effort += formula_effort(seat_formula(call->view, &change.seat)) - 1;
    bool changes = changes_member(&change);
    if ((changes || producer) && (status = writer_step(call, HEAP_GROW)))
        return status;
    if (changes && !change.seat.period)
        writer_add(call, &period_opened,
                   &(struct period_opened){change.fact.board, span->number, span->ends_ms});
    if (changes)
        writer_add(call, &member_scored, &change.fact);
    if (producer)
        writer_add(call, &producer_moved, producer);
    if (score_is_null(change.fact.score, seat_scoring(&change.seat)->is_nullable))
        reply_null(call->reply);
    else
        reply_decimal(call->reply, change.fact.score, board->scale);
    return HOTSHELF_OK;
}

/* The span of a period that is still open. The board is caught up. */
static hotshelf_status find_open(struct call *call, const struct board *board, int64_t number,
                                 struct period_span *span)
{
    *span = board->span;
    if (number == span->number)
        return HOTSHELF_OK;
    /* One that has members would have been closed by now, if it were due to be. */
    bool open = number > board->closed_through;
    span->number = number;
    if (open && !period_find(call->view, board, number)) {
        struct calendar calendar = period_calendar(call, board);
        *span = calendar_span(&calendar, number);
        open = call->now_ms < span->ends_ms + board->terms.grace_ms;
    }
    return open ? HOTSHELF_OK
                : REFUSE(call, HOTSHELF_LATE, "period %s of board %s is closed",
                         calendar_label(board->unit, number).text, QUOTE(board_name(board)));
}

static hotshelf_status find_open_by_label(struct call *call, const struct board *board,
                                          struct bytes label, struct period_span *span)
{
    int64_t number = board->span.number;
    hotshelf_status status = label.data ? scope_parse_label(call, board, label, &number) : 0;
    return status ? status : find_open(call, board, number, span);
}

static int64_t number_at(struct call *call, const struct board *board, int64_t at_ms)
{
    if (at_ms >= board->span.starts_ms && at_ms < board->span.ends_ms)
        return board->span.number;
    struct calendar calendar = period_calendar(call, board);
    return calendar_number_at(&calendar, at_ms);
}

/* Says whether the fact's number has been seen already. Refuses a new producer past the limit. */
static hotshelf_status admit_producer(struct call *call, const struct board *board,
                                      const struct producer_moved *fact, bool *replayed)
{
    int64_t last = producer_last(call->view, board, fact->producer);
    *replayed = fact->last <= last;
    if (last < 0 && board->producers.count >= PRODUCERS_MAX)
        return REFUSE(call, HOTSHELF_TOO_LARGE, "board %s has %d producers, which is the limit",
                      QUOTE(fact->board), PRODUCERS_MAX);
    return HOTSHELF_OK;
}

static const struct param record_params[] = {
    BOARD_MEMBER_PARAMS,
    [GROUP] = {BOARD_GROUP_OPTION},
    [RECORD_AT] = {"AT", "time", PARAM_TIME, .fallback = UNSET},
    [RECORD_PRODUCER] = {"SEQ", "producer", PARAM_NAME},
    [RECORD_NUMBER] = {.name = "n", .type = PARAM_INTEGER, .follows = true, .max = INT64_MAX},
    {"METRICS", .type = PARAM_LIST, .min = 1, COLUMNS(columns)},
};

static hotshelf_status record(struct call *call)
{
    const union arg *args = call->request->args;
    const struct board *board;
    hotshelf_status status = board_require_caught_up(call, &board);
    struct producer_moved producer = {args[BOARD].text, args[RECORD_PRODUCER].text,
                                      args[RECORD_NUMBER].number};
    bool replayed = false;
    if (status ||
        (producer.producer.data && (status = admit_producer(call, board, &producer, &replayed))))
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
    PARAMS(record_params),
    .run = record,
    .prefetch = prefetch,
    .help = "Folds values into a member's metrics, and replies the new score.",
};

static const struct param set_params[] = {
    BOARD_MEMBER_PARAMS,
    [GROUP] = {BOARD_GROUP_OPTION},
    [SET_PERIOD] = {BOARD_PERIOD_OPTION},
    {"METRICS", .type = PARAM_LIST, .min = 1, COLUMNS(columns)},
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
    PARAMS(set_params),
    .run = set,
    .prefetch = prefetch,
    .help = "Overwrites some of a member's metrics, and replies the new score.",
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
    struct seat seat;
    seat_find(&seat, call->view, board, span.number, args[BOARD_MEMBER].text);
    if (board->windows && (status = window_catch_up(call, &seat)))
        return status;
    bool is_pinned = frozen_has(call->view, board, args[BOARD_MEMBER].text);
    bool is_there = seat.member.record || is_pinned;
    if (is_there && (status = writer_step(call, HEAP_DELETE)))
        return status;
    if (seat.member.record)
        member_remove(call, &seat);
    if (is_pinned)
        writer_add(call, &frozen_set,
                   &(struct frozen_set){args[BOARD].text, true, args[BOARD_MEMBER].text});
    reply_integer(call->reply, is_there);
    return HOTSHELF_OK;
}

const struct command board_remove = {
    .name = "BOARD.REMOVE",
    .opcode = 0x0307,
    .flags = COMMAND_WRITE,
    PARAMS(remove_params),
    .run = remove_member,
    .help = "Takes a member off a board, and out of its frozen rows. Replies 1 if it was there.",
};

enum { SKIP_PRODUCER = 1, SKIP_NUMBER };

static const struct param skip_params[] = {
    BOARD_PARAM,
    [SKIP_PRODUCER] = {.name = "producer", .type = PARAM_NAME},
    [SKIP_NUMBER] = {.name = "n", .type = PARAM_INTEGER, .max = INT64_MAX},
};

static hotshelf_status skip(struct call *call)
{
    const union arg *args = call->request->args;
    struct producer_moved fact = {args[BOARD].text, args[SKIP_PRODUCER].text,
                                  args[SKIP_NUMBER].number};
    const struct board *board;
    bool is_past;
    hotshelf_status status = board_require(call, NULL, &board);
    if (status || (status = admit_producer(call, board, &fact, &is_past)))
        return status;
    if (!is_past)
        status = writer_emit(call, HEAP_GROW, &producer_moved, &fact);
    return status ? status : reply_ok(call->reply);
}

const struct command board_skip = {
    .name = "BOARD.SKIP",
    .opcode = 0x030e,
    .flags = COMMAND_WRITE,
    PARAMS(skip_params),
    .run = skip,
    .help = "Gives up a producer's records through number n, so that its later ones need not wait.",
};
