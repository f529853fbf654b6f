/*
 * The walk by which a pass of defragmentation (see defrag.h) finds objects and moves them. Nothing
 * leads from an object to its owner, so each structure offers its own, much as it claims them for
 * the validator. A move is an ordinary change: a copy, an edit of each reference, and a free. So
 * readers, snapshots and later savepoints need know nothing of it.
 *
 * A walker is plain nested code, which runs from the root again in every slice. Each container
 * skips to where the last slice stopped. That place is only a hint, made of numbers: it keeps no
 * reference to follow, so any write may come between two slices. At worst an object is missed.
 */
#pragma once

#include "shm/heap/heap.h"

#define DEFRAG_DEPTH_MAX 6

/* An object moves only if one step can change all references to it: this many, or fewer. */
#define DEFRAG_REFERRERS_MAX 1024

/* In the units of a task's budget. */
#define DEFRAG_VISIT_WORK 8
#define DEFRAG_MOVE_WORK 48

/* Where the walk stands in a container. It starts as zeros. */
struct defrag_place {
    uint32_t container; /* which of its owner's, from 1 */
    shm_ref record;     /* the one that was left half done. It is compared, and never followed */
    int64_t major;      /* these two are the container's to use */
    uint32_t minor;
};

struct defrag_walk {
    struct heap *heap;
    uint32_t floor; /* the chunks that it must leave */
    bool follows;
    struct heap_cache *notes; /* a walker's, which the pass frees at its end */
    uint64_t moved, tightened_bytes;
    uint64_t forgone_bytes; /* that could have been saved, had there been room */

    size_t work, work_limit; /* of this slice */
    bool has_stopped;
    uint32_t depth;
    uint32_t entered[DEFRAG_DEPTH_MAX + 1]; /* how many of the current owner's containers */
    struct defrag_place places[DEFRAG_DEPTH_MAX + 1];
};

/* Offers a record, with whatever it owns. `link` is the container's reference to it. */
typedef void defrag_visitor(struct defrag_walk *walk, const shm_ref *link, void *context);

/* For walkers. None of their arguments need be open for writing. */

/*
 * Moves the object that `link` refers to, if there is one and it lies in a closed chunk, and sets
 * `link`. Returns the old reference, which can still be peeked at, or zero if nothing has moved.
 * The caller then changes any other references at once.
 */
shm_ref defrag_move(struct defrag_walk *walk, const shm_ref *link);

/* The same for one that is to hold `size` bytes. It also moves to grow, or to save a quarter. */
shm_ref defrag_fit(struct defrag_walk *walk, const shm_ref *link, size_t size);

/* Whether defrag_move() would try. */
static inline bool defrag_wants(const struct defrag_walk *walk, shm_ref ref)
{
    return ref && !walk->has_stopped && slabs_is_closed(&walk->heap->slabs, ref);
}

/* Whether defrag_fit() would. */
bool defrag_wants_fit(const struct defrag_walk *walk, shm_ref ref, size_t size);

/*
 * As defrag_move(), for an object with `count` further references, in blocks of up to a kibibyte.
 * If it moves, the caller must set them all.
 */
shm_ref defrag_move_shared(struct defrag_walk *walk, const shm_ref *link, uint64_t count);

/* Before a step that may allocate a few nodes, but frees about as many. */
bool defrag_reserve_step(struct defrag_walk *walk);

static inline void defrag_set(struct defrag_walk *walk, const shm_ref *link, shm_ref ref)
{
    *(shm_ref *)heap_edit_within(walk->heap, link) = ref;
}

/* The visitor for a record that owns nothing, and that only its container refers to. */
void defrag_plain_record(struct defrag_walk *walk, const shm_ref *link, void *context);

/* For containers. */

/* Null if this container is done already, or the slice is over. Else defrag_leave() follows. */
struct defrag_place *defrag_enter(struct defrag_walk *walk);

static inline void defrag_leave(struct defrag_walk *walk)
{
    walk->depth--;
}

/* Charges for the next piece of work, or stops the slice before it. */
bool defrag_goes_on(struct defrag_walk *walk, size_t work);

/* False if the slice has stopped, and the record is to be offered again. */
bool defrag_visit(struct defrag_walk *walk, const shm_ref *link, defrag_visitor *visit,
                  void *context);
