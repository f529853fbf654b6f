/* BOARD.FREEZE and BOARD.THAW. */
#include "engine/core/writer.h"
#include "engine/domains/board/commands/board_handlers.h"
#include "engine/domains/board/commands/selection.h"
#include "engine/domains/board/model/freeze.h"
#include "engine/domains/board/model/member.h"
#include "engine/domains/board/tasks/shadow_task.h"
#include "engine/tasks/future.h"

#include <inttypes.h>

#define FROZEN_ROWS_MAX LIST_ITEMS_MAX

enum { FREEZE_COUNT = 1, FREEZE_PERIOD };

static const struct param freeze_params[] = {
    BOARD_PARAM,
    [FREEZE_COUNT] = {.name = "n",
                      .type = PARAM_INTEGER,
                      .or_word = "ALL",
                      .min = 1,
                      .max = INT64_MAX,
                      .help = "How many of the best rows to pin, up to 10,000. ALL pins the whole "
                              "period, for every read."},
    [FREEZE_PERIOD] = {BOARD_PERIOD_OPTION},
};

static hotshelf_status pin_row(struct call *call, struct member_ref *member,
                               const struct row_cursor *rows)
{
    const struct board_row *row = &rows->row;
    member->ranked = (struct ranking_member){ranking_given(&rows->cursor), {.name = row->member}};
    struct metric_values values;
    member_read_values(call->view, member, &values);
    struct frozen_row_added fact = {
        board_name(member->board), row->member,      row->rank,
        row->score.units,          row->score.scale, row->is_nullable ? 1 : UNSET,
        {values.recorded}};
    memcpy(fact.values.each, values.each, member->board->schema.metric_count * sizeof *values.each);
    return writer_emit(call, HEAP_GROW, &frozen_row_added, &fact);
}

static hotshelf_status pin_rows(struct call *call, const struct selection *selection,
                                int64_t period)
{
    const struct board *board = selection->board;
    int64_t count = MIN(call->request->args[FREEZE_COUNT].number, selection->order->count);
    if (count > FROZEN_ROWS_MAX)
        return REFUSE(call, HOTSHELF_TOO_LARGE,
                      "that would pin %" PRId64 " rows, and the limit is %d; ALL pins any number",
                      count, FROZEN_ROWS_MAX);
    struct metric_names names;
    struct freeze_changed fact = {board_name(board), .frozen = true,
                                  .metrics = schema_names(call->view, &board->schema, &names),
                                  .period = period, .unit = board->unit};
    hotshelf_status status = writer_emit(call, HEAP_GROW, &freeze_changed, &fact);
    struct member_ref member;
    member_find_period(&member, call->view, board, period);
    struct row_cursor rows;
    row_cursor_open(&rows, call->view, selection, 0, (uint32_t)count);
    while (!status && row_cursor_next(&rows))
        status = pin_row(call, &member, &rows);
    return status;
}

static hotshelf_status begin_freeze(struct call *call)
{
    const union arg *args = call->request->args;
    struct selection selection;
    hotshelf_status status = board_require_caught_up(call, &selection.board);
    if (status || (status = selection_narrow_live(call, &selection, args[FREEZE_PERIOD].text)))
        return status;
    const struct board *board = selection.board;
    if (selection.order->count == 0)
        return REFUSE(call, HOTSHELF_CONFLICT,
                      "board %s has no members%s, so freezing would blank its top",
                      QUOTE(args[BOARD].text), board->unit == PERIOD_NONE ? "" : " in that period");
    bool is_whole = args[FREEZE_COUNT].number == 0;
    if (is_whole ? board_has_shadow(board) : board->freezing != UNSET)
        return future_await(call);
    int64_t period = OWNER_OF(selection.standings, const struct period, standings)->number;
    if (is_whole)
        return shadow_freeze(call, board, period);
    struct writer_savepoint savepoint = writer_begin(call->writer);
    savepoint.heap.pacer = call->reply->pacer;
    status = pin_rows(call, &selection, period);
    writer_end(call->writer, savepoint, status == HOTSHELF_OK);
    return status;
}

static hotshelf_status freeze(struct call *call)
{
    struct bytes name = call->request->args[BOARD].text;
    hotshelf_status status = future_of(call)
                                 ? shadow_resume(call, board_named(&call->writer->state, name))
                                 : begin_freeze(call);
    return status ? status : reply_ok(call->reply);
}

const struct command board_freeze = {
    .name = "BOARD.FREEZE",
    .opcode = 0x0309,
    .flags = COMMAND_WRITE,
    .is_audited = true,
    .route = ROUTE_KEYED,
    .keys = {.first = 1, .last = 1},
    PARAMS(freeze_params),
    .run = WRITER_ONLY(freeze),
    .help = "Pins the top n rows of a period for BOARD.TOP, or ALL of it for every read.",
    .example = "BOARD.FREEZE daily 10",
};

static const struct param thaw_params[] = {BOARD_PARAM};

static hotshelf_status thaw(struct call *call)
{
    const struct board *board;
    hotshelf_status status = board_require(call, NULL, &board);
    if (!status && board->freezing != UNSET)
        return future_await(call);
    if (!status && board->frozen)
        status = writer_emit(call, HEAP_DELETE, &freeze_changed,
                             &(struct freeze_changed){board_name(board), .frozen = false});
    return status ? status : reply_ok(call->reply);
}

const struct command board_thaw = {
    .name = "BOARD.THAW",
    .opcode = 0x030a,
    .flags = COMMAND_WRITE,
    .is_audited = true,
    .route = ROUTE_KEYED,
    .keys = {.first = 1, .last = 1},
    PARAMS(thaw_params),
    .run = WRITER_ONLY(thaw),
    .help = "Undoes BOARD.FREEZE.",
    .example = "BOARD.THAW daily",
};
