/* The panels of boards and sorted sets. */
#pragma once

#include "net/console/panel_parts.h"

panel_reader panel_boards, panel_board, panel_groups, panel_member;
panel_reader panel_sorted_sets, panel_sorted_set;
