/* BOARD.DROP. */
#include "engine/core/writer.h"
#include "engine/domains/board/commands/board_handlers.h"
#include "engine/domains/board/model/board_facts.h"
#include "engine/domains/board/model/board_rows.h"
#include "engine/tasks/future.h"

static const struct param drop_params[] = {BOARD_PARAM};

#define DROP_SLICE_FACTS 64
#define DROP_UNSLICED_FACTS (10000 / PERIOD_ROWS_SENT_MAX)

static hotshelf_status await_next_slice(struct call *call, int64_t period)
{
    struct wait *wait = call->request->wait;
    wait->most_ms = UNSET;
    wait->is_over = wait_is_always_over;
    wait->seen = (uint64_t)period;
    return command_wait(call);
}

static hotshelf_status refuse_to_send(struct call *call, const struct board *board)
{
    return REFUSE(call, HOTSHELF_TOO_LARGE,
                  "board %s has too many rows to send to a mirror in one step; drop it outside a "
                  "transaction",
                  QUOTE(board_name(board)));
}

/*
 * Sends mirrors each period that they may lack, as they may any open one. That takes a slice in
 * each run, and `wait->seen` says which period is under way. Writes go on meanwhile, and may be
 * missed.
 */
static hotshelf_status send_periods(struct call *call, const struct board *board)
{
    struct state *state = &call->writer->state;
    struct wait *wait = call->request->wait;
    int64_t begun = wait && wait->resumed ? (int64_t)wait->seen : PERIOD_STAGED;
    size_t facts = 0;
    for (const struct period *period = period_peek_from(&state->heap, board, begun); period;) {
        int64_t number = period->number;
        bool is_open = board->unit == PERIOD_NONE || number > board->closed_through;
        if (number == begun ? period->rows_sent >= period->standings.ranking.order.count
                            : !is_open && !period_is_owed(state, period)) {
            period = period_peek_from(&state->heap, board, number + 1);
            continue;
        }
        if (++facts > (wait ? DROP_SLICE_FACTS : DROP_UNSLICED_FACTS))
            return wait ? await_next_slice(call, begun) : refuse_to_send(call, board);
        int64_t first = number == begun ? period->rows_sent : 0;
        hotshelf_status status =
            writer_emit(call, HEAP_UPKEEP, &period_sent,
                        &(struct period_sent){board_name(board), number, first});
        if (status)
            return status;
        begun = number;
    }
    return HOTSHELF_OK;
}

static hotshelf_status drop(struct call *call)
{
    const struct board *board;
    hotshelf_status status = board_require_caught_up(call, &board);
    if (!status && changes_are_wanted(&call->writer->state))
        status = send_periods(call, board);
    if (status)
        return status;
    if (board_has_shadow(board) || board->uncarried.first != UNSET)
        future_complete(call->writer, NULL);
    status = writer_emit(call, HEAP_DELETE, &board_dropped,
                         &(struct board_fact){call->request->args[BOARD].text});
    return status ? status : reply_ok(call->reply);
}

const struct command board_drop = {
    .name = "BOARD.DROP",
    .opcode = 0x030b,
    .flags = COMMAND_WRITE,
    .route = ROUTE_KEYED,
    .keys = {.first = 1, .last = 1},
    PARAMS(drop_params),
    .run = WRITER_ONLY(drop),
    .help = "Forgets a board, with all its periods, producers and bans.",
    .example = "BOARD.DROP daily",
};
