/* A member's metrics and score, and the facts that change them. */
#pragma once

#include "engine/domains/board/model/period.h"

/* A member's metrics as a formula sees them: by position, and zero if never recorded. */
struct tally {
    uint32_t recorded;
    int64_t values[METRICS_MAX];
};

/* All but the windowed ones, which it leaves at zero. `sheet` is null for an absent member. */
void tally_of_sheet(struct tally *tally, const struct board *board, const struct metric *metrics,
                    const struct sheet *sheet);

/* The score, which may be SCORE_NULL. False, with the nearest, if it does not fit. */
static inline bool tally_score(const struct tally *tally, struct view *view,
                               const struct scoring *scoring, uint8_t scale, int64_t *score)
{
    struct formula_result result =
        formula_score(view_peek(view, scoring->formula), tally->values, scale);
    *score = result.score;
    if (!scoring->is_nullable)
        return result.fits;
    bool is_null = result.divided_by_zero || scoring->required & ~tally->recorded;
    *score = is_null ? SCORE_NULL : MIN(result.score, SCORE_NULL - 1);
    return is_null || (result.fits && result.score != SCORE_NULL);
}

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

/* The member as a change leaves it. */
struct member_scored {
    struct bytes board, member;
    int64_t score;
    int64_t tie; /* drawn anew when the score changes; zero under ties by name */
    int64_t period;
    struct bytes group;         /* none keeps it */
    struct fact_numbers values; /* those that change; of a windowed one, its sum in one step */
    int64_t at_ms;              /* which picks those steps */
    int64_t slid_ms;            /* steps that count only until then, or earlier, are dropped */
    /* Its score by the formula that is being re-ranked to, as number 0, if there is one that fits.
     */
    struct fact_numbers reranked;
    int64_t last_ms; /* the time of its `last` values; without one, they are older than any other */
    /* When each windowed value stops counting. Where none is given, the steps are UTC's. */
    struct fact_numbers ends_ms;
    const struct seat *seat;
};

struct member_removed {
    struct bytes board, member;
    int64_t period;
    const struct seat *seat;
};

extern const struct fact_type member_scored, member_removed;

/* Begins a fact that changes nothing yet. */
void member_draft(struct member_scored *fact, const struct seat *seat);

/* Sets its scores and its tie by the metrics. False, with the nearest, if the score does not fit.
 */
bool member_score(struct member_scored *fact, struct view *view, const struct tally *tally);

/* Whether its stored scores are what its metrics give. Drafts the fact that would make them so. */
bool member_is_scored_right(struct view *view, const struct seat *seat, struct member_scored *fact);

/* For a probe's plan: adds the descents that applying the fact will make. */
void seat_plan(struct probe *probe, struct view *view, const struct seat *seat,
               const struct member_scored *fact);

/* For `apply`: the hint, unless there is none or its period was not yet opened. False if no period.
 */
bool seat_of_fact(struct state *state, const struct seat *hint, struct bytes name, int64_t number,
                  struct bytes member, struct seat *seat);

/* Within a step: see writer_add(). */
void member_remove(struct call *call, const struct seat *seat);

/* Every score must be what the formula makes of the metrics. */
void members_check(struct audit *audit, const struct board *board, const struct period *period);
