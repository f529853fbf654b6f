/* A member's metrics and score, and the facts that change them. */
#pragma once

#include "engine/domains/board/model/metric_values.h"
#include "engine/domains/board/model/period.h"

/* Where a member is, or would be, in the writer's view. */
struct seat {
    const struct board *board;
    const struct metric *metrics;
    int64_t number;              /* of the period */
    shm_ref period_ref;          /* zero while that has no members */
    const struct period *period; /* then null */
    struct ranking_member member;
};

/* The period alone, and the member in it too. */
void seat_in_period(struct seat *seat, struct view *view, const struct board *board,
                    int64_t number);
void seat_find(struct seat *seat, struct view *view, const struct board *board, int64_t number,
               struct bytes member);

/* Null for an absent member. */
const struct sheet *seat_sheet(struct view *view, const struct seat *seat);

static inline const struct scoring *seat_scoring(const struct seat *seat)
{
    return seat->period ? &seat->period->scoring : &seat->board->terms.scoring;
}

static inline const struct formula *seat_formula(struct view *view, const struct seat *seat)
{
    return view_peek(view, seat_scoring(seat)->formula);
}

/* All the metrics that the member's stored score rests on. */
void seat_tally(struct view *view, const struct seat *seat, struct tally *tally);

/* For `apply`: the hint, unless there is none or its period was not yet opened. False if no period.
 */
bool seat_of_fact(struct state *state, const struct seat *hint, struct bytes name, int64_t number,
                  struct bytes member, struct seat *seat);
