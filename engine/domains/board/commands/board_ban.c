/* What takes a member out of a whole board: BOARD.BAN, with UNBAN, and USER.ERASE's part. */
#include "engine/core/writer.h"
#include "engine/domains/board/commands/board_handlers.h"
#include "engine/domains/board/model/ban.h"
#include "engine/domains/board/model/carry.h"
#include "engine/domains/board/model/freeze.h"
#include "engine/domains/board/tasks/drop_task.h"
#include "engine/domains/board/tasks/member_change.h"

static const struct param params[] = {BOARD_MEMBER_PARAMS};

/* What an erased member carries is not stored first, as it is about to go too. */
static hotshelf_status remove_from(struct call *call, const struct board *board, int64_t period,
                                   struct bytes name, bool erases)
{
    struct member_ref member;
    member_find(&member, call->view, board, period, name);
    if (!member.ranked.record)
        return HOTSHELF_OK;
    if (erases)
        return writer_emit(call, HEAP_DELETE, &member_removed,
                           &(struct member_removed){board_name(board), name, period, &member});
    hotshelf_status status = writer_step(call, member_removal_need(&member, HEAP_DELETE));
    if (!status)
        member_remove(call, &member);
    return status;
}

static hotshelf_status remove_everywhere(struct call *call, const struct board *board,
                                         struct bytes name, bool erases)
{
    struct heap *heap = &call->writer->state.heap;
    hotshelf_status status = remove_from(call, board, PERIOD_STAGED, name, erases);
    size_t visited = 0;
    for (const struct period *period = period_peek_from(heap, board, PERIOD_MIN); period && !status;
         reply_pace(call->reply, visited++)) {
        int64_t number = period->number;
        status = remove_from(call, board, number, name, erases);
        period = period_peek_from(heap, board, number + 1);
    }
    if (status || !frozen_has(call->view, board, name))
        return status;
    return writer_emit(call, HEAP_DELETE, &freeze_changed,
                       &(struct freeze_changed){board_name(board), true, name});
}

static hotshelf_status ban(struct call *call)
{
    struct bytes name = call->request->args[BOARD_MEMBER].text;
    const struct board *board;
    hotshelf_status status = board_require_caught_up(call, &board);
    if (status)
        return status;
    if (!ban_applies(call->view, board, name) &&
        !(status = writer_emit(call, HEAP_AMEND, &ban_changed,
                               &(struct ban_changed){board_name(board), name, true})))
        status = remove_everywhere(call, board, name, false);
    return status ? status : reply_ok(call->reply);
}

const struct command board_ban = {
    .name = "BOARD.BAN",
    .opcode = 0x030f,
    .flags = COMMAND_WRITE | COMMAND_SAVEPOINT,
    .is_audited = true,
    .route = ROUTE_KEYED,
    .keys = {.first = 1, .last = 1},
    PARAMS(params),
    .run = WRITER_ONLY(ban),
    .help = "Takes a member out of every period and the frozen rows, and ignores its records.",
    .example = "BOARD.BAN daily eve",
};

static hotshelf_status unban(struct call *call)
{
    struct bytes name = call->request->args[BOARD_MEMBER].text;
    const struct board *board;
    hotshelf_status status = board_require(call, NULL, &board);
    if (!status && ban_applies(call->view, board, name))
        status = writer_emit(call, HEAP_DELETE, &ban_changed,
                             &(struct ban_changed){board_name(board), name, false});
    return status ? status : reply_ok(call->reply);
}

const struct command board_unban = {
    .name = "BOARD.UNBAN",
    .opcode = 0x0310,
    .flags = COMMAND_WRITE,
    .is_audited = true,
    .route = ROUTE_KEYED,
    .keys = {.first = 1, .last = 1},
    PARAMS(params),
    .run = WRITER_ONLY(unban),
    .help = "Lets a banned member's records count again. What the ban removed stays removed.",
    .example = "BOARD.UNBAN daily eve",
};

static hotshelf_status erase_from(struct call *call, const struct board *board, struct bytes name)
{
    hotshelf_status status = remove_everywhere(call, board, name, true);
    if (!status && index_find(call->view, &board->carried, name))
        status = writer_emit(call, HEAP_DELETE, &carry_forgotten,
                             &(struct carry_forgotten){board_name(board), name});
    if (!status && ban_applies(call->view, board, name))
        status = writer_emit(call, HEAP_DELETE, &ban_changed,
                             &(struct ban_changed){board_name(board), name, false, .is_erased = 1});
    return status;
}

hotshelf_status board_erase_user(struct call *call, struct bytes user)
{
    if (drop_under_way(call->writer))
        return future_await(call);
    const struct board_lists *lists = view_peek(call->view, call->root->board_lists);
    hotshelf_status status = HOTSHELF_OK;
    struct tree_entry entry;
    for (uint32_t rank = 0; !status && tree_range(call->view, &lists->by_name, rank, 1, &entry);
         rank++) {
        reply_yield(call->reply);
        status = erase_from(call, view_peek(call->view, entry.item), user);
    }
    return status;
}
