/* The facts that change sorted sets and their keys. */
#pragma once

#include "engine/domains/zset/model/zset.h"

#define RANGE_DELETE_STEP 16 /* members that one fact frees from a large set */

/* Stored in checkpoints. */
enum key_space { KEYS_LIVE, KEYS_STAGING };

struct zset_scored {
    struct bytes key, member;
    int64_t score_bits; /* IEEE 754 */
};

struct zset_removed {
    struct bytes key, member;
};

/*
 * Deletes a range of ranks, but never all of a set. In a large set it frees RANGE_DELETE_STEP
 * members and leaves a tombstone on the rest. The next such fact must name exactly that tombstone.
 */
struct zset_range_deleted {
    struct bytes key;
    int64_t first, count;
};

struct key_named {
    struct bytes key;
};

struct key_renamed {
    struct bytes key, to;
};

struct key_expiry_set {
    struct bytes key;
    int64_t expires_ms; /* or UNSET */
};

extern const struct fact_type zset_scored, zset_removed, zset_range_deleted, key_deleted,
    key_renamed, key_expiry_set;

/* Deletes every live set. It has no fields. */
extern const struct fact_type keys_flushed;

/*
 * A staging set is filled (see staging_facts.h), and then replaces its key's set or is dropped.
 * Only logs of release 0.1.0 fill one a member at a time.
 */
extern const struct fact_type staging_set_scored, staging_set_installed, staging_set_dropped;

static inline const struct key_lists *key_lists_of(const struct state *state)
{
    return heap_peek(&state->heap, state->root->key_lists);
}

static inline struct bytes key_name(const struct heap *heap, shm_ref record)
{
    return text_at(heap_peek(heap, record), sizeof(struct zset_key));
}

/* Null unless the key has a large set with a tombstone. */
const struct large_set *key_with_tombstone(const struct heap *heap, shm_ref record);

/* For applying facts and loading checkpoints. A key that is added must be given a member. */
shm_ref key_find(struct state *state, enum key_space space, struct bytes name);
struct zset_key *key_add(struct state *state, enum key_space space, struct bytes name,
                         shm_ref *record);
struct large_set *key_make_large(struct heap *heap, struct zset_key *key);
void key_put(struct heap *heap, shm_ref record, const struct tree_key *entry);
void key_set_expiry(struct state *state, shm_ref record, int64_t expires_ms);
void key_set_tombstone(struct state *state, shm_ref record, uint32_t first, uint32_t count);

void zset_init(struct state *state);
