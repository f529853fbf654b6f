/* How leaderboards are defragmented. */
#pragma once

#include "engine/core/state.h"

void board_defrag(struct defrag_walk *walk, struct state *state);
void board_promise(const struct state *state, struct margins *margins);
