/* Finds a board's member. All but the probe is for the writer's thread. */
#pragma once

#include "engine/domains/board/model/metric_values.h"
#include "engine/domains/board/model/period.h"

/* Where a member is, or would be if it were added. It points into the segment. */
struct member_ref {
    const struct board *board;
    const struct metric *metrics;
    int64_t period_number;
    shm_ref period_ref;          /* zero while the period has no members */
    const struct period *period; /* null in that case */
    struct ranking_member ranked;
};

/* Fills in all but `ranked`. */
void member_find_period(struct member_ref *member, struct view *view, const struct board *board,
                        int64_t number);

void member_find(struct member_ref *member, struct view *view, const struct board *board,
                 int64_t number, struct bytes name);

/* Asks for a member's record in a period, which may be zero, and for its windows' rows. */
void member_probe(struct probe *probe, struct view *view, const struct board *board, shm_ref period,
                  struct bytes name);

/* Null for an absent member. */
static inline const struct member_metrics *member_stored_metrics(struct view *view,
                                                                 const struct member_ref *member,
                                                                 struct member_metrics *copy)
{
    return member->ranked.record ? standings_metrics(view, &member->period->standings.ranking,
                                                     member->ranked.record, copy)
                                 : NULL;
}

static inline shm_ref member_windows(const struct member_ref *member)
{
    return member->period ? member->period->windows : 0;
}

static inline const struct scoring *member_scoring(const struct member_ref *member)
{
    return member->period ? &member->period->scoring : &member->board->settings.scoring;
}

static inline const struct formula *member_formula(struct view *view,
                                                   const struct member_ref *member)
{
    return view_peek(view, member_scoring(member)->formula);
}

/* Reads all the metrics that the member's stored score was computed from. */
void member_read_values(struct view *view, const struct member_ref *member,
                        struct metric_values *values);

/* The same once the window rows that end by `slid_ms` have been dropped. */
void member_read_values_after(struct view *view, const struct member_ref *member, int64_t slid_ms,
                              struct metric_values *values);

/*
 * For a fact's `apply`: uses the hint, or looks the member up if there is no hint or it was made
 * before the period was opened. False if there is no such period.
 */
bool member_of_fact(struct state *state, const struct member_ref *hint, struct bytes of_board,
                    int64_t number, struct bytes name, struct member_ref *member);
