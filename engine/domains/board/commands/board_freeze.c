/* BOARD.FREEZE and BOARD.THAW. */
#include "engine/core/writer.h"
#include "engine/domains/board/commands/board_handlers.h"
#include "engine/domains/board/commands/selection.h"
#include "engine/domains/board/model/freeze.h"

#include <inttypes.h>

#define FROZEN_ROWS_MAX LIST_ITEMS_MAX

enum { FREEZE_COUNT = 1, FREEZE_PERIOD };

static const struct param freeze_params[] = {
    BOARD_PARAM,
    [FREEZE_COUNT] = {.name = "n",
                      .type = PARAM_INTEGER,
                      .min = 1,
                      .max = INT64_MAX,
                      .help = "How many of the best rows to pin, up to 10,000."},
    [FREEZE_PERIOD] = {BOARD_PERIOD_OPTION},
};

static hotshelf_status freeze(struct call *call)
{
    const union arg *args = call->request->args;
    struct selection selection;
    hotshelf_status status = selection_open(call, &selection);
    if (status ||
        (status = selection_narrow(call, &selection, args[FREEZE_PERIOD].text, (struct bytes){0})))
        return status;
    if (selection.order->count == 0)
        return REFUSE(
            call, HOTSHELF_CONFLICT, "board %s has no members%s, so freezing would blank its top",
            QUOTE(args[BOARD].text), selection.board->unit == PERIOD_NONE ? "" : " in that period");
    int64_t count = MIN(args[FREEZE_COUNT].number, selection.order->count);
    if (count > FROZEN_ROWS_MAX)
        return REFUSE(call, HOTSHELF_TOO_LARGE,
                      "that would pin %" PRId64 " rows, and the limit is %d", count,
                      FROZEN_ROWS_MAX);
    status = writer_emit(call, HEAP_GROW, &freeze_changed,
                         &(struct freeze_changed){args[BOARD].text, .frozen = true});
    struct row_cursor rows;
    row_cursor_open(&rows, call->view, &selection, 0, (uint32_t)count);
    for (const struct board_row *row = &rows.row; !status && row_cursor_next(&rows);)
        status = writer_emit(call, HEAP_GROW, &frozen_row_added,
                             &(struct frozen_row_added){args[BOARD].text, row->member, row->rank,
                                                        row->score.units, row->score.scale,
                                                        row->is_nullable ? 1 : UNSET});
    return status ? status : reply_ok(call->reply);
}

const struct command board_freeze = {
    .name = "BOARD.FREEZE",
    .opcode = 0x0309,
    .flags = COMMAND_WRITE | COMMAND_SAVEPOINT,
    .route = ROUTE_KEYED,
    .keys = {.first = 1, .last = 1},
    PARAMS(freeze_params),
    .run = WRITER_ONLY(freeze),
    .help = "Pins the top n rows of a period, for BOARD.TOP to answer from.",
    .example = "BOARD.FREEZE daily 10",
};

static const struct param thaw_params[] = {BOARD_PARAM};

static hotshelf_status thaw(struct call *call)
{
    const struct board *board;
    hotshelf_status status = board_require(call, NULL, &board);
    if (!status && board->frozen)
        status = writer_emit(call, HEAP_DELETE, &freeze_changed,
                             &(struct freeze_changed){board_name(board), .frozen = false});
    return status ? status : reply_ok(call->reply);
}

const struct command board_thaw = {
    .name = "BOARD.THAW",
    .opcode = 0x030a,
    .flags = COMMAND_WRITE,
    .route = ROUTE_KEYED,
    .keys = {.first = 1, .last = 1},
    PARAMS(thaw_params),
    .run = WRITER_ONLY(thaw),
    .help = "Undoes BOARD.FREEZE.",
    .example = "BOARD.THAW daily",
};
