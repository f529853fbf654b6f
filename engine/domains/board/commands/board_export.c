/* The read that only an export runs. BOARD.TOP would not do, as it may answer from frozen rows. */
#include "engine/domains/board/commands/board_handlers.h"
#include "engine/domains/board/commands/selection.h"

#define EXPORT_PAGE 1024

enum { OFFSET = BOARD + 1, PERIOD };

static const struct param params[] = {
    BOARD_PARAM,
    [OFFSET] = {.name = "offset", .type = PARAM_INTEGER, .max = UINT32_MAX},
    [PERIOD] = {BOARD_PERIOD_OPTION},
};

static hotshelf_status export_members(struct call *call)
{
    const union arg *args = call->request->args;
    struct selection selection;
    hotshelf_status status = selection_open(call, &selection);
    if (status ||
        (status = selection_narrow(call, &selection, args[PERIOD].text, (struct bytes){0})))
        return status;
    uint32_t first = MIN((uint32_t)args[OFFSET].number, selection.order->count);
    uint32_t count = MIN(selection.order->count - first, EXPORT_PAGE);
    reply_map(call->reply, 2);
    reply_field_integer(call->reply, "count", selection.order->count);
    reply_word(call->reply, "members");
    reply_list(call->reply, count);
    struct row_cursor rows;
    row_cursor_open(&rows, call->view, &selection, first, count);
    while (row_cursor_next(&rows))
        reply_text(call->reply, rows.row.member);
    return HOTSHELF_OK;
}

const struct command board_export_members = {
    .name = "export board",
    .flags = COMMAND_READ,
    .route = ROUTE_KEYED,
    .keys = {.first = 1, .last = 1},
    PARAMS(params),
    .run = export_members,
};
