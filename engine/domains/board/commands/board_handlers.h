/* What the handlers of the board commands share. */
#pragma once

#include "engine/domains/board/commands/board_commands.h"
#include "engine/domains/board/model/board.h"

enum { BOARD, BOARD_MEMBER }; /* the first parameters of most */

/* BOARD.RECORD's other parameters. */
enum { RECORD_GROUP = 2, RECORD_AT, RECORD_PRODUCER, RECORD_NUMBER };

#define BOARD_PARAM [BOARD] = {.name = "board", .type = PARAM_NAME, .help = "The board's name."}
#define BOARD_MEMBER_NAME .name = "member", .type = PARAM_NAME, .help = "The member's name."
#define BOARD_MEMBER_PARAMS BOARD_PARAM, [BOARD_MEMBER] = {BOARD_MEMBER_NAME}
#define BOARD_GROUP_OPTION .keyword = "GROUP", .name = "group", .type = PARAM_NAME
#define BOARD_PERIOD_OPTION                                                                        \
    .keyword = "PERIOD", .name = "label", .type = PARAM_NAME,                                      \
    .help = "The period, such as 2026-12-25 (a day), 2026-W52 (a week) or 2026-12 (a month).",     \
    .if_omitted = "the current period"
#define BOARD_AMEND_OPTION                                                                         \
    .keyword = "AMEND", .type = PARAM_FLAG,                                                        \
    .help = "Lets the write reach a closed period that is still kept, and sends board.amended."
#define BOARD_READ (COMMAND_READ | COMMAND_TIMED)

/* Finds the board that a request names first. The writer needs no `copy`. */
hotshelf_status board_require(struct call *call, struct board *copy, const struct board **board);

/* The same for a write, with its calendar brought up to date. It waits for one that is leaving. */
hotshelf_status board_require_caught_up(struct call *call, const struct board **board);

/* See `erase_user` in struct domain. */
hotshelf_status board_erase_user(struct call *call, struct bytes user);
