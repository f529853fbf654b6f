/* The board commands, for callers outside the domain. */
#pragma once

#include "engine/command/command.h"

extern const struct command_group board_commands;

extern const struct command board_define, board_drop, board_record, board_set, board_remove,
    board_top, board_rank, board_around, board_among, board_freeze, board_thaw, board_info,
    board_list, board_skip, board_ban, board_unban, board_history, board_groups, board_stage_begin,
    board_stage, board_stage_swap, board_stage_drop, board_names, board_periods;

/*
 * Only an export runs this, so it is in no command table. It takes `board offset [PERIOD label]`,
 * and replies a map: the period's `count` of members, and some `members` from that offset on. Each
 * is two items: its row WITHMETRICS, and its group.
 */
extern const struct command board_export_members;

/*
 * Nor is this, which the console runs. It replies the `count` of boards, and for those that are
 * `metered` (see BOARD_METERS) a list of {board, meter, members, frozen, lag}.
 */
extern const struct command board_gauges;
