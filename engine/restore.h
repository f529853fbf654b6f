/* Makes a state from a data directory, which it leaves unchanged. */
#pragma once

#include "engine/state.h"
#include "engine/store/recovery.h"

struct restored {
    struct recovery recovery;
    /* If it stopped in the checkpoint: the domains before that place, and their records' size. */
    size_t whole_domains;
    uint64_t whole_size;
};

/* Leaves no state if it fails. For want of memory, the failure says how much is needed. */
int restore(struct state *state, const struct state_options *options, struct files *files,
            struct restored *restored, struct failure *failure);
