/* The board commands, for callers outside the domain. */
#pragma once

#include "engine/command/command.h"

extern const struct command_group board_commands;

extern const struct command board_define, board_drop, board_record, board_set, board_remove,
    board_top, board_rank, board_around, board_among, board_freeze, board_thaw, board_info,
    board_list, board_skip;

/*
 * Only an export runs this, so it is in no command table. It takes `board offset [PERIOD label]`,
 * and replies a map: the period's `count` of members, and the names of some `members` from that
 * offset on, in order.
 */
extern const struct command board_export_members;
