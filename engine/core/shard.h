/*
 * What a shard of a cluster stores of its place there. A lone node has none of this, and pays one
 * test of `root->shard` for it. docs/architecture.md has the protocols.
 */
#pragma once

#include "engine/core/shard_state.h"
#include "engine/core/state.h"

struct shard {
    struct shard_state state;
    struct tree arrivals; /* of struct arrival: see shard_facts.h */
    shm_ref tables;
};

struct shard_tables {
    struct slot_set slots;
    int64_t ended_moves[SHARDS_MAX]; /* the last from each source */
};

_Static_assert(sizeof(struct shard) == 176 && sizeof(struct shard_tables) == 2560, "shared layout");

/* For the writer. Null on a lone node. */
static inline const struct shard_state *shard_of(const struct state *state)
{
    return state->root->shard ? heap_peek(&state->heap, state->root->shard) : NULL;
}

static inline const struct shard_tables *shard_tables_of(const struct state *state)
{
    const struct shard *shard = heap_peek(&state->heap, state->root->shard);
    return heap_peek(&state->heap, shard->tables);
}

static inline bool shard_owns_catalog(const struct state *state)
{
    const struct shard_state *shard = shard_of(state);
    return shard && shard->number == shard->catalog_number;
}

/* Whether it only has a copy of the catalog. */
static inline bool shard_copies_catalog(const struct state *state)
{
    return state->root->shard && !shard_owns_catalog(state);
}

/* In any view of a shard. */
enum slot_access shard_access(struct view *view, const struct root *root, uint16_t slot,
                              bool writes);

bool shard_serves_key(struct view *view, const struct root *root, struct bytes key);

/* For a read that lists keys, in any view: a move leaves copies of some that are not served. */
static inline bool shard_shows(struct view *view, const struct root *root, struct bytes key)
{
    return !root->shard || shard_serves_key(view, root, key);
}

/* Whether there may be copies of keys that it does not serve. */
bool shard_has_copies(struct view *view, const struct root *root);

/* The rest is for tasks, which must leave alone the keys of a move that another shard may serve. */

static inline bool shard_holds_keys_still(const struct state *state)
{
    const struct shard_state *shard = shard_of(state);
    return shard && shard->move.stage > MOVE_COPYING && shard->move.stage != MOVE_ABORTED;
}

static inline bool shard_may_change(const struct state *state, struct bytes key)
{
    return !shard_holds_keys_still(state) ||
           !slot_range_has(move_range(&shard_of(state)->move), hash_slot_of(key));
}

/*
 * A packed list that comes due while it may not change is parked under this deadline, ahead of all
 * others. The sweeps begin after those until the move ends, and then find them overdue.
 */
#define DEADLINE_PARKED INT64_C(-1)

static inline uint32_t shard_count_parked(struct state *state, const struct packed_lists *lists)
{
    return shard_holds_keys_still(state)
               ? tree_rank(&state->heap.latest, &lists->deadlines.tree, &(struct tree_key){0}, 0)
               : 0;
}

/*
 * For records that cannot be parked: the first deadline, from that rank on, of one that may change.
 * It gives up after `most`, and the deadline is then DEADLINE_NEVER.
 */
#define SHARD_FEW_DEADLINES 16 /* for a task that only frees memory, and so can wait */
struct deadline shard_first_deadline(struct state *state, const struct deadline_index *deadlines,
                                     size_t name_offset, uint32_t rank, uint32_t most);
