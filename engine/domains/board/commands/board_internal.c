/* The reads that only an export and the console run. No freeze holds them back. */
#include "engine/domains/board/commands/board_handlers.h"
#include "engine/domains/board/commands/selection.h"

#define EXPORT_PAGE 1024

enum { OFFSET = BOARD + 1, PERIOD };

static const struct param export_params[] = {
    BOARD_PARAM,
    [OFFSET] = {.name = "offset", .type = PARAM_INTEGER, .max = UINT32_MAX},
    [PERIOD] = {BOARD_PERIOD_OPTION},
};

static hotshelf_status export_members(struct call *call)
{
    const union arg *args = call->request->args;
    struct selection selection;
    hotshelf_status status = selection_open(call, &selection);
    if (status || (status = selection_narrow_live(call, &selection, args[PERIOD].text)))
        return status;
    uint32_t first = MIN((uint32_t)args[OFFSET].number, selection.order->count);
    uint32_t count = MIN(selection.order->count - first, EXPORT_PAGE);
    reply_map(call->reply, 2);
    reply_field_integer(call->reply, "count", selection.order->count);
    reply_word(call->reply, "members");
    reply_list(call->reply, 2 * (size_t)count);
    struct row_cursor rows;
    row_cursor_open(&rows, call->view, &selection, first, count);
    while (row_cursor_next(&rows)) {
        shm_ref record = ranking_given(&rows.cursor);
        row_reply_with_metrics(call, &selection, &rows.row, record);
        struct member_metrics copy;
        struct name_copy name;
        shm_ref group =
            standings_metrics(call->view, &selection.standings->ranking, record, &copy)->group;
        hotshelf_value value = reply_text_value(standings_group_name(call->view, group, &name));
        reply_value(call->reply, &value);
    }
    return HOTSHELF_OK;
}

const struct command board_export_members = {
    .name = "export board",
    .flags = COMMAND_READ,
    .route = ROUTE_KEYED,
    .keys = {.first = 1, .last = 1},
    PARAMS(export_params),
    .run = export_members,
};

static void reply_gauges(struct call *call, shm_ref ref, struct selection *selection)
{
    const struct board *board = selection->board;
    struct name_copy name;
    selection_narrow_live(call, selection, (struct bytes){0});
    reply_map(call->reply, 5);
    reply_field_text(call->reply, "board", text_fetch_name(call->view, ref, sizeof *board, &name));
    reply_field_integer(call->reply, "meter", board->meter);
    reply_field_integer(call->reply, "members", selection->order->count);
    reply_field_integer(call->reply, "frozen", board->frozen != 0);
    reply_field_integer(call->reply, "lag",
                        board->schema.windowed_count == 0
                            ? UNSET
                            : call->now_ms -
                                  MIN(board->deadlines[BOARD_TASK_WINDOWS], call->now_ms));
}

static hotshelf_status gauges(struct call *call)
{
    struct view *view = call->view;
    struct tree copy;
    const struct tree *by_name = view_fetch(view, call->root->board_lists, sizeof copy, &copy);
    shm_ref metered[BOARD_METERS];
    size_t count = 0;
    struct selection selection;
    struct tree_entry entry;
    for (uint32_t rank = 0; count < BOARD_METERS && tree_range(view, by_name, rank, 1, &entry);
         rank++) {
        selection.board = view_fetch(view, entry.item, sizeof(struct board), &selection.board_copy);
        metered[count] = entry.item;
        count += selection.board->meter != 0;
    }
    reply_map(call->reply, 2);
    reply_field_integer(call->reply, "count", by_name->count);
    reply_word(call->reply, "metered");
    reply_list(call->reply, count);
    for (size_t i = 0; i < count; i++) {
        selection.board = view_fetch(view, metered[i], sizeof(struct board), &selection.board_copy);
        reply_gauges(call, metered[i], &selection);
    }
    return HOTSHELF_OK;
}

const struct command board_gauges = {
    .name = "board gauges",
    .opcode = 0x0300, /* for the right that it needs */
    .flags = BOARD_READ,
    .route = ROUTE_LOCAL,
    .run = gauges,
};
