#include "engine/domains/board/commands/board_handlers.h"

#include "engine/core/domain.h"
#include "engine/domains/board/model/freeze.h"
#include "engine/domains/board/model/producer.h"
#include "engine/domains/board/model/rerank.h"
#include "engine/domains/board/model/rescore.h"
#include "engine/domains/board/model/window.h"

const char *const board_order_words[] = {"desc", "asc", NULL};
const char *const board_ties_words[] = {"first", "member", "shared", NULL};
const char *const metric_fold_words[] = {"sum", "last", "max", "min", NULL};
const char *const period_unit_words[] = {"day", "week", "month", NULL};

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
    return status ? status : periods_catch_up(call, *board);
}

static const struct command *const commands[] = {
    &board_define, &board_record, &board_set,   &board_remove, &board_top,
    &board_rank,   &board_around, &board_among, &board_freeze, &board_thaw,
    &board_drop,   &board_info,   &board_list,  &board_skip,
};

static const struct fact_type *const facts[] = {
    &member_scored,  &member_removed, &producer_moved,   &rerank_copied,
    &board_defined,  &board_tuned,    &board_dropped,    &period_opened,
    &period_begun,   &period_closed,  &period_forgotten, &rerank_begun,
    &rerank_aborted, &frozen_set,     &frozen_row_added, &rescore_done,
};

static const struct task *const tasks[] = {&periods_task, &windows_task, &rerank_task,
                                           &rescore_task};

const struct command_group board_commands = {.name = "board", COMMANDS(commands)};

const struct domain board_domain = {
    .commands = &board_commands,
    FACTS(facts),
    .init = board_init,
    .check = board_check,
    TASKS(tasks),
    .saved = &board_saved_form,
    .private_size = sizeof(struct rerank_position),
};
