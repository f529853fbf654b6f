/* The board commands, and what their handlers share. */
#pragma once

#include "engine/domains/board/commands/board_commands.h"
#include "engine/domains/board/model/board.h"

enum { BOARD, BOARD_MEMBER }; /* the first parameters of most */

enum {
    RECORD_GROUP = 2,
    RECORD_AT,
    RECORD_PRODUCER,
    RECORD_NUMBER
}; /* and BOARD.RECORD's others */

#define BOARD_PARAM [BOARD] = {.name = "board", .type = PARAM_NAME}
#define BOARD_MEMBER_PARAMS BOARD_PARAM, [BOARD_MEMBER] = {.name = "member", .type = PARAM_NAME}
#define BOARD_GROUP_OPTION "GROUP", "group", PARAM_NAME
#define BOARD_PERIOD_OPTION "PERIOD", "label", PARAM_NAME
#define BOARD_READ (COMMAND_READ | COMMAND_TIMED)

extern const char *const board_order_words[],
    *const board_ties_words[], *const metric_fold_words[], *const period_unit_words[];

/* Finds the board that a request names first. The writer needs no `copy`. */
hotshelf_status board_require(struct call *call, struct board *copy, const struct board **board);

/* The same for a write, with its calendar brought up to date. */
hotshelf_status board_require_caught_up(struct call *call, const struct board **board);
