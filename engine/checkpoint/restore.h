/* Makes a state from a data directory, which only its hooks may change. */
#pragma once

#include "engine/core/state_config.h"
#include "engine/wal/recovery.h"

struct state;

struct restored {
    struct recovery recovery;
    /* If it stopped in the checkpoint: the domains before that place, and their records' size. */
    size_t whole_domains;
    uint64_t whole_size;
    bool used_image;
    struct failure image_failure; /* why there is one that was not used; or empty */
};

/* For what a later folder keeps beside the checkpoint and the log. Each explains its own error. */
struct restore_hooks {
    /* Once the checkpoint, if any, is loaded. It comes again if restore() starts over. */
    int (*begin)(struct restore_hooks *hooks, struct state *state, const struct recovery *so_far,
                 struct failure *failure);
    int (*before_batch)(struct restore_hooks *hooks, struct state *state,
                        const struct batch_header *header, struct failure *failure);
    int (*end)(struct restore_hooks *hooks, struct state *state, const struct recovery *whole,
               struct failure *failure);
};

/* `hooks` may be null. Leaves no state if it fails. For want of memory, the failure says how much
 * is needed. */
int restore(struct state *state, const struct state_options *options, struct files *files,
            struct restore_hooks *hooks, struct restored *restored, struct failure *failure);

/*
 * The same while a server may be writing. It stops at `last_batch`, or at a checkpoint that is
 * later; UINT64_MAX takes all. -EBADMSG may only mean that a checkpoint has just removed a file.
 * `recovery` is as of where it stopped.
 */
int restore_live(struct state *state, const struct state_options *options, struct files *files,
                 uint64_t last_batch, struct recovery *recovery, struct failure *failure);

/* Loads the checkpoint alone, and writes its image. A server may be running, but must keep it. */
int restore_to_image(const struct state_options *options, struct files *files,
                     struct failure *failure);
