/*
 * One period's members in order, board-wide and within groups. A member has one record, which is an
 * item of the ranking's tree and of its group's. A group exists while it has members.
 *
 * Records have room before their name for the slots that the board had when the standings began.
 * A member that gets a value for a metric added since then has its further slots after its name.
 */
#pragma once

#include "engine/domains/board/definition/schema.h"
#include "engine/ranking/ranking.h"

struct standings {
    struct ranking ranking;
    struct index groups;
    struct tree groups_by_name;
};

/* The group's name is stored after it. */
struct group {
    struct tree order;
};

/* The board's part of a member's record, which stores only as many `slots` as it needs. */
struct member_metrics {
    shm_ref group;
    uint16_t recorded; /* a bit for each metric. No other metric's slots may be read */
    uint16_t extra;    /* how many slots are after the name */
    int64_t slots[SLOTS_MAX];
};

#define MEMBER_METRICS_SIZE(count)                                                                 \
    (offsetof(struct member_metrics, slots) + (count) * sizeof(int64_t))

_Static_assert(sizeof(struct standings) == 80, "shared layout");

void standings_init(struct standings *standings, enum tree_ties ties, size_t slot_count);

/* How many slots every record has. */
static inline size_t standings_width(const struct ranking *ranking)
{
    return (ranking->members.name_offset - ranking_own_offset(ranking) - MEMBER_METRICS_SIZE(0)) /
           sizeof(int64_t);
}

/* All of a member's slots, side by side. Even the writer must give a real `copy`. */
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
 * Adds or moves a member, and returns its metrics for writing, as far as standings_width(). A null
 * `group.data` keeps the current group.
 */
struct member_metrics *standings_put(struct heap *heap, struct standings *standings,
                                     struct ranking_member *member, const struct tree_key *key,
                                     struct bytes group);

/* Sets which metrics a member has, and its first `count` slots. Its record may move for that. */
void standings_store(struct heap *heap, struct standings *standings, struct ranking_member *member,
                     const struct member_metrics *from, size_t count);

/* Does both, for the member that `key` names. */
void standings_put_whole(struct heap *heap, struct standings *standings, const struct tree_key *key,
                         struct bytes group, const struct member_metrics *from, size_t count);

void standings_remove(struct heap *heap, struct standings *standings,
                      const struct ranking_member *member);

/* The same by name. False if there is no such member. */
bool standings_remove_named(struct heap *heap, struct standings *standings, struct bytes name);

/* Leaves them empty. */
void standings_free_lazily(struct heap *heap, struct standings *standings);

/* After ranking_probe() for a rank: it is the rank in the member's group that is wanted. */
void standings_probe_in_group(struct probe *probe);

void standings_defrag(struct defrag_walk *walk, const struct standings *standings);
void standings_check(struct audit *audit, const struct standings *standings);
