/*
 * An image is a cache of a checkpoint: the memory that loading it fills, stored as it lies, so that
 * a start need only read it back. It is good for one checkpoint and one build of the program.
 *
 * It is made by loading the checkpoint into a new segment, and never from a server's own. That has
 * the bytes of deleted data in its free slots, and in the unused parts of its objects.
 *
 *     | header | the allocator's tables | the chunks |
 *
 * Each part is a multiple of 4096 bytes. Nothing in a part is used before its checksum has passed.
 */
#pragma once

#include "engine/core/state.h"
#include "engine/wal/recovery.h"

/* The state must be just as the checkpoint that `from` describes has left it. */
int image_write(struct state *state, struct files *files, const struct recovery *from,
                struct failure *failure);

/*
 * Fills a new state from the image of the checkpoint that `from` describes. -ENOENT if there is no
 * image. After any other failure the state is fit only to be destroyed.
 */
int image_load(struct state *state, struct files *files, const struct recovery *from,
               struct failure *failure);
