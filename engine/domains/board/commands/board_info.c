/* BOARD.INFO, LIST and NAMES. */
#include "engine/command/listing.h"
#include "engine/core/shard.h"
#include "engine/domains/board/commands/board_handlers.h"
#include "engine/domains/board/commands/selection.h"
#include "engine/domains/board/model/producer.h"

static void reply_metrics(struct call *call, const struct board *board)
{
    struct metric copies[METRICS_MAX];
    const struct schema *schema = &board->schema;
    const struct metric *metrics = schema_metrics(call->view, schema, copies);
    reply_list(call->reply, schema->metric_count);
    for (const struct metric *each = metrics; each < metrics + schema->metric_count; each++) {
        reply_map(call->reply, 5);
        reply_field_text(call->reply, "name", metric_name(each));
        reply_field_word(call->reply, "fold", metric_fold_words[each->fold]);
        reply_field_integer(call->reply, "window", each->window_ms ? each->window_ms : UNSET);
        reply_field_integer(call->reply, "step", each->window_ms ? each->step_ms : UNSET);
        reply_field_integer(call->reply, "carry", schema->carried >> (each - metrics) & 1);
    }
}

static void reply_producer(shm_ref ref, void *context)
{
    struct call *call = context;
    struct name_copy name;
    struct producer copy;
    const struct producer *producer = view_fetch(call->view, ref, sizeof copy, &copy);
    reply_text(call->reply, text_fetch_name(call->view, ref, sizeof copy, &name));
    reply_integer(call->reply, producer->last);
}

static void reply_producers(struct call *call, const struct index *producers)
{
    reply_map(call->reply, producers->count);
    for (uint32_t cursor = 0;
         (cursor = index_scan(call->view, producers, cursor, reply_producer, call)) != 0;)
        continue;
}

static void reply_board(struct call *call, struct bytes name, struct selection *selection)
{
    const struct board *board = selection->board;
    struct reply *reply = call->reply;
    struct text_copy text;
    reply_map(reply, 16);
    reply_field_text(reply, "board", name);
    reply_field_word(reply, "order", board_order_words[board->order]);
    reply_field_word(reply, "ties", board_ties_words[board->ties]);
    reply_field_integer(reply, "scale", board->scale);
    reply_word(reply, "metric");
    reply_metrics(call, board);
    reply_field_text(reply, "score", text_fetch(call->view, board->settings.scoring.text, &text));
    reply_field_word(reply, "period", period_unit_words[board->unit]);
    reply_field_text(reply, "zone", text_fetch(call->view, board->schema.zone, &text));
    reply_field_integer(reply, "grace", board->settings.grace_ms);
    reply_field_integer(reply, "keep", board->settings.keep);

    selection_narrow_live(call, selection, (struct bytes){0});
    reply_field_integer(reply, "members", selection->order->count);
    reply_field_word(reply, "current",
                     board->unit == PERIOD_NONE
                         ? NULL
                         : calendar_label(board->unit, period_current(board, call->now_ms)).text);
    reply_field_integer(reply, "frozen", board->frozen != 0);
    reply_word(reply, "producers");
    reply_producers(call, &board->producers);
    reply_field_integer(reply, "starts", board->shift_ms);
    reply_field_integer(reply, "banned", board->banned.count);
}

static const struct param info_params[] = {BOARD_PARAM};

static hotshelf_status info(struct call *call)
{
    struct selection selection;
    hotshelf_status status = selection_open(call, &selection);
    if (!status)
        reply_board(call, call->request->args[BOARD].text, &selection);
    return status;
}

const struct command board_info = {
    .name = "BOARD.INFO",
    .opcode = 0x030c,
    .flags = BOARD_READ,
    .route = ROUTE_KEYED,
    .keys = {.first = 1, .last = 1},
    PARAMS(info_params),
    .run = info,
    .help = "Replies a board's definition, its size, its current period and its producers.",
    .example = "BOARD.INFO daily",
};

static hotshelf_status list_boards(struct call *call, bool names_only)
{
    struct view *view = call->view;
    struct board_lists copy;
    const struct board_lists *lists = view_fetch(view, call->root->board_lists, sizeof copy, &copy);
    struct listing listing = listing_open(
        call, &lists->by_name, (struct tree_key){.name = call->request->args[LISTING_FROM].text});
    for (shm_ref ref; (ref = listing_next(&listing, view));) {
        struct selection selection;
        struct name_copy name_copy;
        struct bytes name = text_fetch_name(view, ref, sizeof *selection.board, &name_copy);
        if (!shard_shows(view, call->root, name))
            continue;
        listing.count++;
        if (names_only) {
            reply_text(call->reply, name);
            continue;
        }
        selection.board = view_fetch(view, ref, sizeof selection.board_copy, &selection.board_copy);
        reply_board(call, name, &selection);
    }
    listing_close(&listing);
    return HOTSHELF_OK;
}

static hotshelf_status list(struct call *call)
{
    return list_boards(call, false);
}

const struct command board_list = {
    .name = "BOARD.LIST",
    .opcode = 0x030d,
    .flags = BOARD_READ,
    .route = ROUTE_LOCAL,
    PARAMS(listing_params),
    .run = list,
    .help = "Replies BOARD.INFO for every board, by name.",
    .example = "BOARD.LIST LIMIT 10",
};

static hotshelf_status names(struct call *call)
{
    return list_boards(call, true);
}

const struct command board_names = {
    .name = "BOARD.NAMES",
    .opcode = 0x0317,
    .flags = BOARD_READ,
    .route = ROUTE_LOCAL,
    PARAMS(listing_params),
    .run = names,
    .help = "Replies the boards' names, sorted.",
    .example = "BOARD.NAMES LIMIT 10",
};
