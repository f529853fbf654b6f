/* Makes a state from a data directory, which it leaves unchanged. */
#pragma once

#include "engine/core/state_config.h"
#include "engine/wal/recovery.h"

struct state;

struct restored {
    struct recovery recovery;
    /* If it stopped in the checkpoint: the domains before that place, and their records' size. */
    size_t whole_domains;
    uint64_t whole_size;
};

/* Leaves no state if it fails. For want of memory, the failure says how much is needed. */
int restore(struct state *state, const struct state_options *options, struct files *files,
            struct restored *restored, struct failure *failure);

/*
 * The same while a server may be writing. It stops at `last_batch`, or at a checkpoint that is
 * later; UINT64_MAX takes all. -EBADMSG may only mean that a checkpoint has just removed a file.
 * `recovery` is as of where it stopped.
 */
int restore_live(struct state *state, const struct state_options *options, struct files *files,
                 uint64_t last_batch, struct recovery *recovery, struct failure *failure);
