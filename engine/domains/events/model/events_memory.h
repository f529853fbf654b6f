/* How the event log is defragmented. */
#pragma once

#include "engine/core/state.h"

void events_defrag(struct defrag_walk *walk, struct state *state);
