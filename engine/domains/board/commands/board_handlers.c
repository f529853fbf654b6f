#include "engine/domains/board/commands/board_handlers.h"

#include "engine/domains/board/tasks/drop_task.h"
#include "engine/domains/board/tasks/period_rollover.h"

hotshelf_status board_require(struct call *call, struct board *copy, const struct board **board)
{
    struct bytes name = call->request->args[BOARD].text;
    *board = board_find(call->view, call->root, name, copy);
    if (*board)
        return HOTSHELF_OK;
    REFUSE(call, HOTSHELF_NOT_FOUND, "there is no board %s", QUOTE(name));
    return HOTSHELF_NOT_FOUND;
}

hotshelf_status board_require_caught_up(struct call *call, const struct board **board)
{
    hotshelf_status status = board_require(call, NULL, board);
    if (status)
        return status;
    return board_is_leaving(call->writer, *board) ? future_await(call)
                                                  : periods_catch_up(call, *board);
}
