/*
 * Sorted sets in the segment, and how they are read. A set exists while it has members. It starts
 * small (see small_set.h), and becomes a ranking when it outgrows that.
 *
 * Deleting a long range of a ranking is one write: the range gets a tombstone, which reads skip and
 * a task frees in steps. A set has at most one, and writes to its members wait until it is gone.
 */
#pragma once

#include "engine/domains/zset/model/small_set.h"
#include "engine/ranking/ranking.h"

/* The key's name is stored after it. */
struct zset_key {
    int64_t expires_ms;               /* or UNSET */
    shm_ref body;                     /* a small set's entries, or a struct large_set */
    uint16_t small_size, small_count; /* zero for a large set */
};

/* Ranks in the tree whose members are deleted but not yet freed. Zeros if there are none. */
struct range_tombstone {
    uint32_t first, count;
};

struct large_set {
    struct ranking ranking;
    struct range_tombstone tombstone;
};

struct key_lists {
    struct index staging_sets; /* results that are being stored, by their destination */
    struct deadline_index expiries;
    struct deadline_index tombstones; /* the keys that have one, all due at time zero */
};

_Static_assert(sizeof(struct zset_key) == 16 && sizeof(struct large_set) == 48 &&
                   sizeof(struct key_lists) == 64,
               "shared layout");

/* Converts a double's bits to a sort key, an integer in the same order, or back again. */
static inline int64_t zset_flip(int64_t bits)
{
    return bits < 0 ? bits ^ INT64_MAX : bits;
}

static inline int64_t zset_bits(double score)
{
    int64_t bits;
    score = score == 0 ? 0 : score; /* minus zero ties with zero */
    memcpy(&bits, &score, sizeof bits);
    return bits;
}

static inline int64_t zset_sort_key(double score)
{
    return zset_flip(zset_bits(score));
}

static inline double zset_score(int64_t sort_key)
{
    int64_t bits = zset_flip(sort_key);
    double score;
    memcpy(&score, &bits, sizeof score);
    return score;
}

/* A set as a view has it, until the set is next written. Ranks are from zero, and ascend. */
struct zset {
    struct view *view;
    uint32_t count; /* zero if there is no such set, or it has expired */
    int64_t expires_ms;
    struct bytes small;
    const struct large_set *large; /* or null */
    union {
        struct large_set large;
        char small[SMALL_SIZE_MAX];
    } copy;
};

/* `record` is a struct zset_key, or zero. */
void zset_open_at(struct zset *zset, struct view *view, shm_ref record, int64_t now_ms);

static inline void zset_open(struct zset *zset, struct call *call, struct bytes key)
{
    zset_open_at(zset, call->view, index_find(call->view, &call->root->zsets, key), call->now_ms);
}

/* Finding the rank costs more, so `rank` may be null. */
bool zset_find(const struct zset *zset, struct bytes name, int64_t *sort_key, uint32_t *rank);

#define ZSET_FINDS_MAX 64

/* Finds side by side the names whose bit is in `asked`. Returns the bits of those that it has. */
uint64_t zset_find_many(const struct zset *zset, const struct bytes *names, uint64_t asked,
                        int64_t *sort_keys);

/* How many members come before a sort key and a name. With no name, those with a lower one. */
uint32_t zset_count_before(const struct zset *zset, const struct tree_key *key);

struct zset_cursor {
    const struct zset *zset;
    uint32_t first, count; /* ranks still to give; of a large set, those not yet opened */
    bool descending;
    union {
        struct ranking_cursor large;
        uint16_t small_offsets[SMALL_MEMBERS_MAX];
    };
};

/* The range must exist. */
void zset_walk(struct zset_cursor *cursor, const struct zset *zset, uint32_t first, uint32_t count,
               bool descending);
bool zset_next(struct zset_cursor *cursor, int64_t *sort_key, struct bytes *name);

/* Asks for a key's set and, if that is large and `member` is not null, as ranking_probe() does. */
void key_probe(struct probe *probe, struct view *view, const struct root *root, struct bytes key,
               struct bytes member);
