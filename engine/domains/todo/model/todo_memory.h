/* How todos are defragmented, and what memory is promised to them. */
#pragma once

#include "engine/core/state.h"

void todo_defrag(struct defrag_walk *walk, struct state *state);
void todo_promise(const struct state *state, struct margins *margins);
