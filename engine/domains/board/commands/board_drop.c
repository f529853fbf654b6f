/* BOARD.DROP. */
#include "engine/domains/board/commands/board_handlers.h"
#include "engine/domains/board/tasks/drop_task.h"

static const struct param drop_params[] = {BOARD_PARAM};

static hotshelf_status drop(struct call *call)
{
    const struct board *board;
    hotshelf_status status;
    if (future_of(call))
        status = future_of(call)->ended ? future_collect(call) : future_await(call);
    else if (!(status = board_require_caught_up(call, &board)))
        status = drop_begin(call, board);
    return status ? status : reply_ok(call->reply);
}

const struct command board_drop = {
    .name = "BOARD.DROP",
    .opcode = 0x030b,
    .flags = COMMAND_WRITE,
    .is_audited = true,
    .route = ROUTE_KEYED,
    .keys = {.first = 1, .last = 1},
    PARAMS(drop_params),
    .run = WRITER_ONLY(drop),
    .help = "Forgets a board, with all its periods, producers and bans.",
    .example = "BOARD.DROP daily",
};
