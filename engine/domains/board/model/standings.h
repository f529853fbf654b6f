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

/* The group's name is stored after it. */
struct group {
    struct tree order;
};

/*
 * The board's part of a member's record. `values` has the metrics that have no window, and then the
 * time of each `last` value. A record stores only as many as its board needs.
 */
struct member_metrics {
    shm_ref group;
    uint32_t recorded; /* a bit for each metric */
    int64_t values[2 * METRICS_MAX];
};

#define MEMBER_METRICS_SIZE(count)                                                                 \
    (offsetof(struct member_metrics, values) + (count) * sizeof(int64_t))

_Static_assert(sizeof(struct standings) == 56, "shared layout");

void standings_init(struct standings *standings, enum tree_ties ties, size_t value_count);

const struct member_metrics *standings_metrics(struct view *view, const struct ranking *ranking,
                                               shm_ref record, struct member_metrics *copy);

/* A group's name, for any reader and for the writer. Its `data` is null for none. */
struct bytes standings_group_name(struct view *view, shm_ref group, struct name_copy *copy);

static inline struct bytes standings_peek_group_name(const struct view *view, shm_ref group)
{
    return group ? text_at(view_peek(view, group), sizeof(struct group)) : (struct bytes){0};
}

/* For these, the standings must be open for writing, and `member` come from a lookup in them. */

/*
 * Adds or moves a member, and returns its metrics for writing. A null `group.data` keeps the
 * current group.
 */
struct member_metrics *standings_put(struct heap *heap, struct standings *standings,
                                     struct ranking_member *member, const struct tree_key *key,
                                     struct bytes group);
void standings_remove(struct heap *heap, struct standings *standings,
                      const struct ranking_member *member);

/* Copies a member of `original`, with its group and metrics, into `copy` under a new sort key. */
void standings_mirror(struct heap *heap, struct standings *copy, const struct standings *original,
                      const struct ranking_member *member, int64_t score);

/* Leaves them empty. */
void standings_free_lazily(struct heap *heap, struct standings *standings);

/* After ranking_probe() for a rank: it is the rank in the member's group that is wanted. */
void standings_probe_in_group(struct probe *probe);

void standings_check(struct audit *audit, const struct standings *standings);
