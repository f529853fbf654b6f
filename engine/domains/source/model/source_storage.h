/* The three walks over all sources: for a checkpoint, the validator and defragmentation. */
#pragma once

#include "engine/core/domain.h"

extern const struct saved_form sources_saved_form;

void sources_check(struct audit *audit, const struct root *root);
void sources_defrag(struct defrag_walk *walk, struct state *state);
