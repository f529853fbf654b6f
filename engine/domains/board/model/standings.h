/*
 * One period's members in order, board-wide and within groups. A member has one record, which is an
 * item of the ranking's tree and of its group's. A group exists while it has members.
 */
#pragma once

#include "engine/ranking/ranking.h"

#define METRICS_MAX FACT_NUMBERS_MAX

struct standings {
    struct ranking ranking;
    struct index groups;
};

/* Its name follows. */
struct group {
    struct tree order;
};

/*
 * The board's part of a member's record. It has the values that are not windowed, and then the time
 * of each `last` value.
 */
struct sheet {
    shm_ref group;
    uint32_t recorded; /* a bit for each metric */
    int64_t values[2 * METRICS_MAX];
};

#define SHEET_SIZE(count) (offsetof(struct sheet, values) + (count) * sizeof(int64_t))

_Static_assert(sizeof(struct standings) == 56, "shared layout");

void standings_init(struct standings *standings, enum tree_ties ties, size_t value_count);

const struct sheet *standings_sheet(struct view *view, const struct ranking *ranking,
                                    shm_ref record, struct sheet *copy);

/* A group's name, for any reader and for the writer. Its `data` is null for none. */
struct bytes standings_group_name(struct view *view, shm_ref group, struct name_copy *copy);

static inline struct bytes standings_peek_group_name(const struct view *view, shm_ref group)
{
    return group ? text_at(view_peek(view, group), sizeof(struct group)) : (struct bytes){0};
}

/* These take standings that lie in an object open for writing, and a member found there. */

/* Adds or moves a member, and returns its sheet for writing. A null `group.data` keeps its group.
 */
struct sheet *standings_put(struct heap *heap, struct standings *standings,
                            struct ranking_member *member, const struct tree_key *key,
                            struct bytes group);
void standings_remove(struct heap *heap, struct standings *standings,
                      const struct ranking_member *member);

/* Gives `copy` a member of `original` as it is now, but for the key's score. */
void standings_mirror(struct heap *heap, struct standings *copy, const struct standings *original,
                      const struct ranking_member *member, int64_t score);

/* Leaves them empty. */
void standings_free_lazily(struct heap *heap, struct standings *standings);

/* For a probe's plan: adds a key's descent, and the same in a group, which may be zero. */
void standings_plan(struct probe *probe, struct view *view, const struct standings *standings,
                    shm_ref group, struct tree_key key);

void standings_check(struct audit *audit, const struct standings *standings);
