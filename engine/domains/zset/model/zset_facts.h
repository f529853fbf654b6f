/* The facts that change sorted sets and their keys. */
#pragma once

#include "engine/domains/zset/model/zset.h"

#define CUT_MEMBERS 16 /* that one fact takes out of a large set */

struct zset_scored {
    struct bytes key, member;
    int64_t score_bits; /* IEEE 754 */
};

struct zset_removed {
    struct bytes key, member;
};

/* Removes some ranks, but not all. What one fact leaves of them is a hole, for the next to name. */
struct zset_cut {
    struct bytes key;
    int64_t first, count;
};

struct key_named {
    struct bytes key;
};

struct key_renamed {
    struct bytes key, to;
};

struct key_timed {
    struct bytes key;
    int64_t expires_ms; /* or UNSET */
};

extern const struct fact_type zset_scored, zset_removed, zset_cut, key_deleted, key_renamed,
    key_timed;

/* A set is built aside by facts like zset_scored, and then takes its key's place or is dropped. */
extern const struct fact_type aside_scored, aside_installed, aside_dropped;

static inline const struct key_lists *key_lists_of(const struct state *state)
{
    return heap_peek(&state->heap, state->root->key_lists);
}

static inline struct bytes key_name(const struct heap *heap, shm_ref record)
{
    return text_at(heap_peek(heap, record), sizeof(struct zset_key));
}

/* Null unless the key has a large set with a hole. */
const struct large_set *key_with_hole(const struct heap *heap, shm_ref record);

/* For those who apply facts, or load a checkpoint. A key that is added must be given a member. */
shm_ref key_find(struct state *state, bool aside, struct bytes name);
struct zset_key *key_add(struct state *state, bool aside, struct bytes name, shm_ref *record);
struct large_set *key_make_large(struct heap *heap, struct zset_key *key);
void key_put(struct heap *heap, shm_ref record, const struct tree_key *entry);
void key_set_expiry(struct state *state, shm_ref record, int64_t expires_ms);
void key_set_hole(struct state *state, shm_ref record, uint32_t first, uint32_t count);

void zset_init(struct state *state);
