/* BOARD.STAGE.BEGIN, BOARD.STAGE, BOARD.STAGE.SWAP and BOARD.STAGE.DROP. */
#include "engine/command/fixed_binder.h"
#include "engine/core/writer.h"
#include "engine/domains/board/commands/member_write.h"
#include "engine/domains/board/model/staging.h"
#include "engine/domains/board/tasks/carry_task.h"
#include "engine/tasks/future.h"

#include <inttypes.h>

#define MINUTE_MS (60 * SECOND_MS)
#define IDLE_MINUTES 10

enum { LOAD = BOARD + 1, ROW };

#define LOAD_PARAMS                                                                                \
    BOARD_PARAM, [LOAD] = {.name = "load",                                                         \
                           .type = PARAM_NAME,                                                     \
                           .help = "Your name for this load, which no other load should have."}

/* In whole minutes, so that few rows move the deadline. */
static struct staging_advanced advanced_to(const struct call *call, int64_t rows)
{
    return (struct staging_advanced){call->request->args[BOARD].text, rows,
                                     (call->now_ms / MINUTE_MS + IDLE_MINUTES + 1) * MINUTE_MS};
}

/* Null unless the board is staging the load that the request names. */
static const struct staging *staging_named(struct call *call, const struct board *board)
{
    const struct staging *staging = staging_of(call->view, board);
    return staging && bytes_equal(staging_name(staging), call->request->args[LOAD].text) &&
                   call->now_ms < board->deadlines[BOARD_TASK_STAGING]
               ? staging
               : NULL;
}

static hotshelf_status require_staging(struct call *call, const struct board **board,
                                       const struct staging **staging)
{
    hotshelf_status status = board_require_caught_up(call, board);
    if (status || (*staging = staging_named(call, *board)))
        return status;
    REFUSE(call, HOTSHELF_NOT_FOUND,
           "board %s is not staging load %s; a load ends when another begins, or after %d idle "
           "minutes",
           QUOTE(board_name(*board)), QUOTE(call->request->args[LOAD].text), IDLE_MINUTES);
    return HOTSHELF_NOT_FOUND;
}

/* An ended period keeps its own. */
static const struct scoring *scoring_for(struct call *call, const struct board *board,
                                         int64_t period)
{
    shm_ref ref = period_find(call->view, board, period);
    return ref ? &((const struct period *)view_peek(call->view, ref))->scoring
               : &board->settings.scoring;
}

enum { BEGIN_PERIOD = LOAD + 1, BEGIN_AMEND };

static const struct param begin_params[] = {
    LOAD_PARAMS,
    [BEGIN_PERIOD] = {BOARD_PERIOD_OPTION},
    [BEGIN_AMEND] = {BOARD_AMEND_OPTION},
};

static hotshelf_status begin(struct call *call)
{
    const union arg *args = call->request->args;
    const struct board *board;
    struct write_target target;
    hotshelf_status status = board_require_caught_up(call, &board);
    if (status ||
        (status = write_target_by_label(call, board, args[BEGIN_PERIOD].text,
                                        args[BEGIN_AMEND].number, &target)) ||
        (status = writer_step(call, HEAP_GROW)))
        return status;
    struct bytes formula =
        text_peek(&call->writer->state.heap, scoring_for(call, board, target.number)->text);
    writer_add(call, &staging_begun,
               &(struct staging_begun){args[BOARD].text, args[LOAD].text, formula, target.number,
                                       target.ends_ms, args[BEGIN_AMEND].number});
    struct staging_advanced advanced = advanced_to(call, 0);
    writer_add(call, &staging_advanced, &advanced);
    return reply_ok(call->reply);
}

const struct command board_stage_begin = {
    .name = "BOARD.STAGE.BEGIN",
    .opcode = 0x0313,
    .flags = COMMAND_WRITE,
    .route = ROUTE_KEYED,
    .keys = {.first = 1, .last = 1},
    PARAMS(begin_params),
    .run = WRITER_ONLY(begin),
    .help =
        "Begins to build a period aside, to replace one of the board's. It ends any other load.",
    .example = "BOARD.STAGE.BEGIN daily nightly",
};

enum { STAGE_MEMBER = ROW + 1, STAGE_GROUP };

static const struct param stage_params[] = {
    LOAD_PARAMS,
    [ROW] = {.name = "row",
             .type = PARAM_INTEGER,
             .min = 1,
             .max = INT64_MAX - 1,
             .help = "The row's number, counted from 1. One that has come before changes nothing."},
    [STAGE_MEMBER] = {BOARD_MEMBER_NAME},
    [STAGE_GROUP] = {GROUP_TO_JOIN},
    {METRICS_LIST, .help = "The member's metrics. One with a window cannot be set."},
};

FIXED_BINDER(stage_params);

static hotshelf_status stage(struct call *call)
{
    const union arg *args = call->request->args;
    const struct board *board;
    const struct staging *staging;
    hotshelf_status status = require_staging(call, &board, &staging);
    if (status)
        return status;
    if (args[ROW].number > staging->rows + 1)
        return REFUSE(call, HOTSHELF_CONFLICT, "load %s lacks row %" PRId64, QUOTE(args[LOAD].text),
                      staging->rows + 1);
    if (args[ROW].number <= staging->rows) {
        reply_null(call->reply);
        return HOTSHELF_OK;
    }
    struct staging_advanced advanced = advanced_to(call, args[ROW].number);
    return member_write(call, board,
                        &(struct member_write){.target = {PERIOD_STAGED, staging->period.ends_ms},
                                               .member = args[STAGE_MEMBER].text,
                                               .group = args[STAGE_GROUP].text,
                                               .at_ms = call->now_ms,
                                               .overwrites = true,
                                               .receipt_type = &staging_advanced,
                                               .receipt = &advanced});
}

static void probe_stage(struct probe *probe, struct view *view, const struct root *root)
{
    const union arg *args = probe->request->args;
    shm_ref ref = probe_key(probe, view, &root->boards, args[BOARD].text);
    const struct board *board = ref ? view_peek(view, ref) : NULL;
    if (board)
        member_write_probe_in(probe, view, board, board->staging, args[STAGE_MEMBER].text);
}

const struct command board_stage = {
    .name = "BOARD.STAGE",
    .opcode = 0x0314,
    .flags = COMMAND_WRITE,
    .route = ROUTE_KEYED,
    .keys = {.first = 1, .last = 1},
    PARAMS_WITH_BINDER(stage_params),
    .run = WRITER_ONLY(stage),
    .probe = WRITER_ONLY(probe_stage),
    .help = "Sets a member's metrics in the period that is being built, and replies its score.",
    .example = "BOARD.STAGE daily nightly 1 ann GROUP north METRICS points 25",
};

static const struct param swap_params[] = {
    LOAD_PARAMS,
    [ROW] = {.name = "rows",
             .type = PARAM_INTEGER,
             .max = INT64_MAX - 1,
             .help = "How many rows were sent. If any is missing, nothing is swapped."},
};

static hotshelf_status check_swap(struct call *call, const struct board *board,
                                  const struct staging *staging)
{
    const union arg *args = call->request->args;
    if (args[ROW].number != staging->rows)
        return REFUSE(call, HOTSHELF_CONFLICT, "load %s has %" PRId64 " rows, not %" PRId64,
                      QUOTE(args[LOAD].text), staging->rows, args[ROW].number);
    const struct heap *heap = &call->writer->state.heap;
    if (!bytes_equal(text_peek(heap, staging->period.scoring.text),
                     text_peek(heap, scoring_for(call, board, staging->target)->text)))
        return REFUSE(call, HOTSHELF_CONFLICT,
                      "the SCORE of board %s has changed since load %s began",
                      QUOTE(args[BOARD].text), QUOTE(args[LOAD].text));
    if (staging->target > board->span.number)
        return REFUSE(call, HOTSHELF_CONFLICT, "the clock has gone back since load %s began",
                      QUOTE(args[LOAD].text));
    return HOTSHELF_OK;
}

static hotshelf_status swap(struct call *call)
{
    const struct board *board;
    const struct staging *staging;
    struct write_target target;
    hotshelf_status status = require_staging(call, &board, &staging);
    if (status)
        return status;
    if (board_has_shadow(board))
        return future_await(call);
    if ((status = carry_catch_up(call, board)) || (status = check_swap(call, board, staging)) ||
        (status = write_target_find(call, board, staging->target, staging->amends, &target)) ||
        (status = writer_step(call, HEAP_AMEND)))
        return status;
    uint32_t members = staging->period.standings.ranking.order.count;
    write_target_announce(call, board, &target, (struct bytes){0});
    writer_add(call, &staging_swapped, &(struct board_fact){board_name(board)});
    reply_integer(call->reply, members);
    return HOTSHELF_OK;
}

const struct command board_stage_swap = {
    .name = "BOARD.STAGE.SWAP",
    .opcode = 0x0315,
    .flags = COMMAND_WRITE,
    .is_audited = true,
    .route = ROUTE_KEYED,
    .keys = {.first = 1, .last = 1},
    PARAMS(swap_params),
    .run = WRITER_ONLY(swap),
    .help = "Replaces the period with the one that was built, at one instant. Replies its size.",
    .example = "BOARD.STAGE.SWAP daily nightly 1",
};

static const struct param drop_params[] = {LOAD_PARAMS};

static hotshelf_status drop(struct call *call)
{
    const struct board *board;
    hotshelf_status status = board_require(call, NULL, &board);
    if (!status && staging_named(call, board))
        status = writer_emit(call, HEAP_DELETE, &staging_dropped,
                             &(struct board_fact){board_name(board)});
    return status ? status : reply_ok(call->reply);
}

const struct command board_stage_drop = {
    .name = "BOARD.STAGE.DROP",
    .opcode = 0x0316,
    .flags = COMMAND_WRITE,
    .route = ROUTE_KEYED,
    .keys = {.first = 1, .last = 1},
    PARAMS(drop_params),
    .run = WRITER_ONLY(drop),
    .help = "Gives up a load, if it is under way, and frees its memory.",
    .example = "BOARD.STAGE.DROP daily nightly",
};
