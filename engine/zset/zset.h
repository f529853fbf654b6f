/* A sorted set in the segment, and the fact that changes one. A set exists while it has members. */
#pragma once

#include "engine/ranking.h"

/* Its key follows. */
struct zset {
    struct ranking ranking;
};

/* Between a double's bits and an integer in the same order, either way. */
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

static inline double zset_score(int64_t key)
{
    int64_t bits = zset_flip(key);
    double score;
    memcpy(&score, &bits, sizeof score);
    return score;
}

/* Null if there is none. */
const struct zset *zset_find(struct view *view, const struct root *root, struct bytes key,
                             struct zset *copy);

void zset_init(struct state *state);
void zset_check(struct audit *audit, const struct root *root);

struct zset_scored {
    struct bytes key, member;
    int64_t score_bits; /* IEEE 754 */
};

extern const struct fact_type zset_scored;
