/*
 * Named members in order: what a board and a sorted set have in common. A ranking owns its index,
 * its tree and its members' records. Members ascend by a 64-bit key, which the owner maps its
 * scores onto, and then by a tie number or by name.
 */
#pragma once

#include "engine/probe.h"

#define RANKING_RUN 64

struct ranking {
    struct index members;
    struct tree order;
};

_Static_assert(sizeof(struct ranking) == 40, "shared layout");

struct ranking_member {
    shm_ref record;
    struct tree_key key;
};

void ranking_init(struct ranking *ranking, enum tree_ties ties);

bool ranking_find(struct view *view, const struct ranking *ranking, struct bytes name,
                  struct ranking_member *member);

/* From zero, ascending. */
uint32_t ranking_rank(struct view *view, const struct ranking *ranking,
                      const struct ranking_member *member);

/* Adds or moves the member that `key` names. The ranking lies in an object open for writing. */
void ranking_put(struct heap *heap, struct ranking *ranking, const struct tree_key *key);

/* Walks `count` members from rank `first`, upwards or downwards. */
struct ranking_cursor {
    struct view *view;
    const struct ranking *ranking;
    uint32_t first, count; /* what is not yet in `run`, as ascending ranks */
    bool descending;
    uint32_t run_size, run_used;
    struct tree_entry run[RANKING_RUN];
    struct name_copy name;
};

/* `first` counts in the direction of the walk, and the range must exist. */
void ranking_open(struct ranking_cursor *cursor, struct view *view, const struct ranking *ranking,
                  uint32_t first, uint32_t count, bool descending);
bool ranking_next(struct ranking_cursor *cursor, int64_t *key, struct bytes *name);

/*
 * Sets a probe going for a member's record and leaf. For a write, `aim` guesses the new key from
 * the old one (null for a new member), so that the leaf that it moves to is loaded as well.
 */
void ranking_probe(struct probe *probe, struct view *view, const struct ranking *ranking,
                   struct bytes member,
                   int64_t (*aim)(const struct probe *probe, const int64_t *key));

void ranking_check(struct audit *audit, const struct ranking *ranking);
