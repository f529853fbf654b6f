/* The facts that score and remove a member. */
#pragma once

#include "engine/domains/board/model/member.h"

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

/* The tie number that goes with a new score. */
int64_t tie_for(const struct seat *seat, int64_t score);

/* For a probe's plan: adds the descents that applying the fact will make. */
void seat_plan(struct probe *probe, struct view *view, const struct seat *seat,
               const struct member_scored *fact);
