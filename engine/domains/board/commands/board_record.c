/* BOARD.RECORD and BOARD.SKIP. */
#include "engine/command/fixed_binder.h"
#include "engine/domains/board/commands/member_write.h"
#include "engine/domains/board/model/producer.h"
#include "engine/domains/board/tasks/board_private.h"
#include "engine/domains/board/tasks/period_rollover.h"

#include <inttypes.h>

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
    [RECORD_GROUP] = {GROUP_TO_JOIN},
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
    {METRICS_LIST,
     .help = "The values to record. Each combines with its metric by sum, last, max or min, as "
             "defined."},
};

FIXED_BINDER(record_params);

static hotshelf_status record_on(struct call *call, const struct board *board)
{
    const union arg *args = call->request->args;
    struct producer_advanced producer = {args[BOARD].text, args[RECORD_PRODUCER].text,
                                         args[RECORD_NUMBER].number, UNSET};
    bool replayed = false;
    hotshelf_status status = HOTSHELF_OK;
    if (producer.producer.data &&
        (status = admit_producer(call, board, &producer, args[RECORD_AT].number, &replayed)))
        return status;
    if (replayed) {
        reply_null(call->reply);
        return HOTSHELF_OK;
    }
    struct member_write write = {
        .member = args[BOARD_MEMBER].text,
        .group = args[RECORD_GROUP].text,
        .at_ms = args[RECORD_AT].number == UNSET ? call->now_ms : args[RECORD_AT].number,
        .receipt_type = &producer_advanced,
        .receipt = producer.producer.data ? &producer : NULL,
    };
    if (write.at_ms > call->now_ms + AHEAD_MAX_MS)
        return REFUSE(call, HOTSHELF_INVALID,
                      "AT %" PRId64 " is more than a minute ahead of the time, %" PRId64,
                      write.at_ms, call->now_ms);
    status =
        write_target_find(call, board, number_at(call, board, write.at_ms), false, &write.target);
    return status ? status : member_write(call, board, &write);
}

static hotshelf_status record(struct call *call)
{
    const struct board *board;
    hotshelf_status status = board_require_caught_up(call, &board);
    if (status)
        return status;
    struct board_meter *meter = &board_private_of(call->writer)->meters[board->meter];
    status = record_on(call, board);
    if (!status) {
        meter->records++;
        meter->last_record_ms = call->now_ms;
    } else if (status == HOTSHELF_LATE) {
        meter->late++;
    }
    return status;
}

const struct command board_record = {
    .name = "BOARD.RECORD",
    .opcode = 0x0302,
    .flags = COMMAND_WRITE,
    .route = ROUTE_KEYED,
    .keys = {.first = 1, .last = 1},
    PARAMS_WITH_BINDER(record_params),
    .run = WRITER_ONLY(record),
    .probe = WRITER_ONLY(member_write_probe),
    .help = "Folds values into a member's metrics, and replies the new score.",
    .example = "BOARD.RECORD daily ann GROUP north METRICS points 25 streak 3",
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
