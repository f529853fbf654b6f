/*
 * Active defragmentation. A free slot serves only its own size class, so a pass turns scattered
 * free slots back into whole chunks. It closes the emptiest chunks of each class, as many as the
 * others have room for, and walks every structure to move their objects out (see defrag_walk.h). On
 * the way it packs structures that removals have left loose.
 *
 * A pass changes no data, so it is not logged, and each node runs its own. As it costs a walk of
 * everything, one begins only with a sixteenth of the capacity to gain.
 */
#pragma once

#include "shm/heap/defrag_walk.h"

enum defrag_phase {
    DEFRAG_IDLE,
    DEFRAG_STARTING, /* until what has been freed is published, and can be released */
    DEFRAG_CLOSING,
    DEFRAG_WALKING,
    DEFRAG_ENDING, /* the same for what has been moved */
    DEFRAG_REOPENING,
};

/* It starts as zeros. */
struct defrag {
    enum defrag_phase phase;
    bool is_wanted;    /* a write waits for it */
    bool is_full_pass; /* for tests: the pass closes every chunk, whatever the gain */
    uint64_t position; /* an undo position that is to be published before it goes on */

    uint32_t round, chunk;          /* while closing */
    uint64_t to_move[SLAB_CLASSES]; /* objects in the chunks closed so far */
    struct defrag_walk walk;

    uint64_t fragmented_before, evacuated_before; /* as the pass began */
    uint32_t spare_before;
    uint32_t futile_passes; /* in a row */
    uint64_t stuck_bytes;   /* the fragmented ones that such passes could not get back */
    uint64_t stuck_since;   /* the heap's `freed_bytes` then */

    uint64_t passes, moved; /* in all */
    uint64_t objects_left;  /* in closed chunks, by the last pass */
};

typedef void defrag_walker(struct defrag_walk *walk, void *context);

void defrag_destroy(struct defrag *defrag);

/* What writes of any size could have, once passes have done all that they would. */
uint64_t defrag_available_bytes(const struct defrag *defrag, const struct heap *heap);

/* For a write that has found no memory: whether some may have come back when a pass next ends. */
bool defrag_could_help(const struct defrag *defrag, const struct heap *heap);

/* Sees to it that one will end, if only one that finds nothing to do. */
static inline void defrag_want(struct defrag *defrag)
{
    defrag->is_wanted |= defrag->phase == DEFRAG_IDLE;
}

bool defrag_has_slice(const struct defrag *defrag, const struct heap *heap);

/*
 * Does about so much work in the open batch, outside any savepoint. Returns whether a pass has
 * ended. It goes on only as its batches are published.
 */
bool defrag_slice(struct defrag *defrag, struct heap *heap, size_t work, bool follows,
                  defrag_walker *walker, void *context);
