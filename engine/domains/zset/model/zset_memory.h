/* How sorted sets are defragmented. */
#pragma once

#include "engine/core/state.h"

void zset_defrag(struct defrag_walk *walk, struct state *state);
