/*
 * Named members in order: what a board and a sorted set have in common. A hash index finds a member
 * by name, and an order-statistic tree finds it by rank. Members ascend by a 64-bit sort key, onto
 * which the owner maps its scores, and then by a tie number or by name.
 *
 * A member's record holds the sort key, the tie number if there is one, any bytes of the owner's,
 * and the name. The ranking owns the records, the index and the tree.
 */
#pragma once

#include "engine/core/probe.h"

#define RANKING_RUN 64 /* entries that a cursor reads from the tree at a time */

struct ranking {
    struct index members;
    struct tree order;
};

_Static_assert(sizeof(struct ranking) == 40, "shared layout");

struct ranking_member {
    shm_ref record; /* zero for an absent member */
    struct tree_key key;
};

/* `own_size` is a multiple of 8. */
void ranking_init(struct ranking *ranking, enum tree_ties ties, size_t own_size);

/* Where the owner's bytes lie in a record. */
static inline size_t ranking_own_offset(const struct ranking *ranking)
{
    return ranking->order.ties == TREE_TIES_BY_NUMBER ? 2 * sizeof(int64_t) : sizeof(int64_t);
}

bool ranking_find(struct view *view, const struct ranking *ranking, struct bytes name,
                  struct ranking_member *member);

/* For the writer's thread, which needs no copy of the name. */
struct tree_key ranking_peek_key(struct view *view, const struct ranking *ranking, shm_ref record);
struct ranking_member ranking_member_at(struct heap *heap, const struct ranking *ranking,
                                        shm_ref record);

/* For these, the ranking must be open for writing, and `member` come from a lookup in it. */

/*
 * Moves the member to `key`, or adds it there with the owner's bytes zeroed. One tree_move() of it
 * in another tree may follow at once.
 */
void ranking_put(struct heap *heap, struct ranking *ranking, struct ranking_member *member,
                 const struct tree_key *key);
void ranking_remove(struct heap *heap, struct ranking *ranking,
                    const struct ranking_member *member);

void ranking_free_lazily(struct heap *heap, const struct ranking *ranking);

/* Walks members by rank, upwards or downwards. */
struct ranking_cursor {
    struct view *view;
    const struct tree *order;
    size_t name_offset;
    uint32_t first, count; /* what is not yet in `run` */
    bool descending;
    const struct tree_entry *next, *end;
    struct tree_entry run[RANKING_RUN];
    struct name_copy name;
};

/*
 * `order` is the ranking's tree, or another tree of its records. The ranks must exist, and `first`
 * is the lowest of them even when descending.
 */
void ranking_open(struct ranking_cursor *cursor, struct view *view, const struct ranking *ranking,
                  const struct tree *order, uint32_t first, uint32_t count, bool descending);
void ranking_read_run(struct ranking_cursor *cursor);

ALWAYS_INLINE bool ranking_next(struct ranking_cursor *cursor, int64_t *key, struct bytes *name)
{
    if (cursor->next == cursor->end)
        ranking_read_run(cursor);
    if (cursor->next == cursor->end)
        return false;
    struct tree_entry entry = *cursor->next++;
    *key = entry.score;
    *name = text_fetch_name(cursor->view, entry.item, cursor->name_offset, &cursor->name);
    return true;
}

/* The record of the member that ranking_next() has just given. */
static inline shm_ref ranking_given(const struct ranking_cursor *cursor)
{
    return cursor->next[-1].item;
}

/* Asks for a member's record, and for its rank too if the probe `wants_rank`. */
void ranking_probe(struct probe *probe, struct view *view, const struct ranking *ranking,
                   struct bytes member);

/* The `then` that ranking_probe() sets for a rank, in the tree that the probe has asked of. */
void ranking_probe_rank(struct probe *probe, struct view *view);

/* Offers one member's record. If that has moved, this returns the old reference. */
shm_ref ranking_defrag_member(struct defrag_walk *walk, const struct ranking *ranking,
                              const shm_ref *link);

/* Offers all of a ranking whose records nothing else refers to. */
void ranking_defrag(struct defrag_walk *walk, const struct ranking *ranking);

void ranking_check(struct audit *audit, const struct ranking *ranking);
