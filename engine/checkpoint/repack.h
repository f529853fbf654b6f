/*
 * Packs a state that is still being recovered as tightly as it will go, by way of a checkpoint in
 * private memory. Records are loaded in another order than they were made in, so replayed deletes
 * can leave every chunk partly used where the server had emptied whole ones.
 */
#pragma once

#include "engine/core/state.h"

/* The state is made anew in its place. After a failure, it is fit only to be destroyed. */
int repack(struct state *state, const struct state_options *options);
