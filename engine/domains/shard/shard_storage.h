/* A shard's own state in checkpoints, the validator and defragmentation. */
#pragma once

#include "engine/core/domain.h"

extern const struct saved_form shard_saved_form;

void shard_check(struct audit *audit, const struct root *root);
void shard_defrag(struct defrag_walk *walk, struct state *state);
