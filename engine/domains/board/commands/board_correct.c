/* BOARD.SET and BOARD.REMOVE. */
#include "engine/core/writer.h"
#include "engine/domains/board/commands/member_write.h"
#include "engine/domains/board/model/freeze.h"
#include "engine/domains/board/tasks/member_change.h"
#include "engine/domains/board/tasks/window_expiry.h"

enum { SET_GROUP = BOARD_MEMBER + 1, SET_PERIOD, SET_AMEND };

static const struct param set_params[] = {
    BOARD_MEMBER_PARAMS,
    [SET_GROUP] = {GROUP_TO_JOIN},
    [SET_PERIOD] = {BOARD_PERIOD_OPTION},
    [SET_AMEND] = {BOARD_AMEND_OPTION},
    {METRICS_LIST,
     .help = "The metrics to overwrite; the others stay. One with a window cannot be set."},
};

static hotshelf_status set(struct call *call)
{
    const union arg *args = call->request->args;
    const struct board *board;
    struct member_write write = {.member = args[BOARD_MEMBER].text,
                                 .group = args[SET_GROUP].text,
                                 .at_ms = call->now_ms,
                                 .overwrites = true};
    hotshelf_status status = board_require_caught_up(call, &board);
    if (status || (status = write_target_by_label(call, board, args[SET_PERIOD].text,
                                                  args[SET_AMEND].number, &write.target)))
        return status;
    return member_write(call, board, &write);
}

const struct command board_set = {
    .name = "BOARD.SET",
    .opcode = 0x0306,
    .flags = COMMAND_WRITE,
    .route = ROUTE_KEYED,
    .keys = {.first = 1, .last = 1},
    PARAMS(set_params),
    .run = WRITER_ONLY(set),
    .probe = WRITER_ONLY(member_write_probe),
    .help = "Overwrites some of a member's metrics, and replies the new score.",
    .example = "BOARD.SET daily bob METRICS points 40",
};

enum { REMOVE_PERIOD = BOARD_MEMBER + 1, REMOVE_AMEND };

static const struct param remove_params[] = {
    BOARD_MEMBER_PARAMS,
    [REMOVE_PERIOD] = {BOARD_PERIOD_OPTION},
    [REMOVE_AMEND] = {BOARD_AMEND_OPTION},
};

static hotshelf_status remove_member(struct call *call)
{
    const union arg *args = call->request->args;
    struct bytes name = args[BOARD_MEMBER].text;
    const struct board *board;
    struct write_target target;
    hotshelf_status status = board_require_caught_up(call, &board);
    if (status || (status = write_target_by_label(call, board, args[REMOVE_PERIOD].text,
                                                  args[REMOVE_AMEND].number, &target)))
        return status;
    struct member_ref member;
    member_find(&member, call->view, board, target.number, name);
    if ((status = window_catch_up(call, &member)))
        return status;
    bool is_pinned = frozen_has(call->view, board, name);
    bool is_there = member.ranked.record || is_pinned;
    enum heap_need need = target.is_closed ? HEAP_RECLAIM : HEAP_DELETE;
    if (is_there && (status = writer_step(call, member_removal_need(&member, need))))
        return status;
    if (member.ranked.record) {
        write_target_announce(call, board, &target, name);
        member_remove(call, &member);
    }
    if (is_pinned)
        writer_add(call, &freeze_changed, &(struct freeze_changed){args[BOARD].text, true, name});
    reply_integer(call->reply, is_there);
    return HOTSHELF_OK;
}

const struct command board_remove = {
    .name = "BOARD.REMOVE",
    .opcode = 0x0307,
    .flags = COMMAND_WRITE,
    .route = ROUTE_KEYED,
    .keys = {.first = 1, .last = 1},
    PARAMS(remove_params),
    .run = WRITER_ONLY(remove_member),
    .help = "Takes a member off a board, and out of its frozen rows. Replies 1 if it was there.",
    .example = "BOARD.REMOVE daily cat",
};
