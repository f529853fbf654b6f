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
    struct scope scope;
    hotshelf_status status = scope_open(call, &scope);
    if (status || (status = scope_narrow(call, &scope, args[PERIOD].text, (struct bytes){0})))
        return status;
    uint32_t first = MIN((uint32_t)args[OFFSET].number, scope.order->count);
    uint32_t count = MIN(scope.order->count - first, EXPORT_PAGE);
    reply_map(call->reply, 2);
    reply_field_integer(call->reply, "count", scope.order->count);
    reply_word(call->reply, "members");
    reply_list(call->reply, count);
    struct rows rows;
    rows_open(&rows, call->view, &scope, first, count);
    while (rows_next(&rows))
        reply_text(call->reply, rows.row.member);
    return HOTSHELF_OK;
}

const struct command board_export_members = {
    .name = "export board",
    .flags = COMMAND_READ,
    PARAMS(params),
    .run = export_members,
};
