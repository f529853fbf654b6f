/*
 * Who may use the last of the memory. Three margins lie beyond what new data may fill:
 *
 * - The promise is what stored data will yet need in order to end: an open todo takes more memory
 *   once it is finished, and frees it only later. It grows and shrinks with the data.
 * - The reserve is a fixed part of --memory. Each need stops at a floor of its own within it, so
 *   that a more urgent one always finds some left.
 * - The headroom is on top of --memory. It is for recovery, in which the same data may not pack as
 *   tightly.
 *
 * Everything here is counted in chunks, unless its name says otherwise.
 */
#pragma once

#include "shm/heap/slabs.h"

enum heap_need {
    HEAP_GROW,     /* new data, which leaves every margin alone */
    HEAP_AMEND,    /* a little more for stored data, such as a reason: the top of the reserve */
    HEAP_CHECKOUT, /* an order for a grant: most of the reserve */
    HEAP_CONSUMER, /* a new consumer of events, which still fits when checkout has used its part */
    HEAP_EXPIRE,   /* a deadline that takes memory which was promised */
    HEAP_FINISH,   /* a command that does the same. It goes first if the promise cannot be kept */
    /* A command may pass these only if it keeps no memory, but for events and a moved deadline. */
    HEAP_UPKEEP,  /* a change in place, or other work that falls due */
    HEAP_RECLAIM, /* a delete that has to be announced first */
    HEAP_DELETE,  /* a delete, which frees more than it takes */
    HEAP_REPLAY,  /* recovery, which may use the headroom too */
    HEAP_FREE,    /* a step that allocates nothing, and so is never refused for want of memory */
};

struct margins {
    uint32_t headroom, reserve;
    uint32_t rung; /* the unit of the floors within the reserve */

    /* The promise, which the heap's user keeps up to date. */
    uint64_t finish_bytes; /* for HEAP_EXPIRE and HEAP_FINISH alone */
    uint64_t upkeep_bytes; /* for HEAP_UPKEEP too */
    /* What upkeep has taken since new data last fitted. The reserve need not make that up. */
    int64_t upkeep_spent_bytes;

    /* See margins_borrow(). */
    uint32_t borrowed;      /* of the headroom */
    uint32_t shortfall;     /* of the promise */
    bool is_promise_broken; /* even giving up the whole reserve would not make that good */
};

/* Sizes the headroom and the reserve, for a segment that is new or has grown. */
void margins_fit(struct margins *margins, const struct segment *segment);

/* The reserve of a segment with so many bytes for blocks, not counting its headroom. */
uint32_t margins_reserve_for(size_t blocks_size);

static inline uint32_t margins_promise(const struct margins *margins)
{
    return (uint32_t)howmany(margins->finish_bytes + margins->upkeep_bytes, SHM_CHUNK);
}

/* All three margins, which is the floor of HEAP_GROW. */
static inline uint32_t margins_total(const struct margins *margins)
{
    return margins->headroom + margins->reserve + margins_promise(margins);
}

/* How much a step must leave free for more urgent ones. */
uint32_t margins_floor(const struct margins *margins, enum heap_need need);

/* With less than this free, events should leave memory. */
uint32_t margins_eviction_floor(const struct margins *margins);

/*
 * How much a pass of defragmentation must leave, if it begins with so much `spare`. It may borrow a
 * little of the reserve, but on a leader none of what has been promised.
 */
uint32_t margins_defrag_floor(const struct margins *margins, uint32_t spare, bool follows);

/* Whether a step with this need must take the memory of evicted events first, if there is little.
 */
static inline bool margins_need_evicts(enum heap_need need)
{
    return need != HEAP_GROW && need < HEAP_DELETE;
}

/*
 * Recovered data may lie within the margins: it packs differently, --memory is lower, or an earlier
 * release promised nothing. This moves the floors down until the whole reserve fits in what is
 * `spare`. Half of the headroom goes first, then the promise, and then the rest of the headroom.
 */
void margins_borrow(struct margins *margins, uint32_t spare);

static inline bool margins_in_debt(const struct margins *margins)
{
    return margins->borrowed > 0 || margins->shortfall > 0;
}
