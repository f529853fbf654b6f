/* The facts that score and remove a member. */
#pragma once

#include "engine/domains/board/model/member.h"

/* The member as a change leaves it. */
struct member_scored {
    struct bytes board, member;
    int64_t score;
    int64_t tie; /* a new one whenever the score changes; zero under TIES member */
    int64_t period;
    struct bytes group;         /* null keeps the current one */
    struct fact_numbers values; /* those that change; for a windowed one, the sum of one step */
    int64_t at_ms;              /* the time that selects those steps */
    int64_t slid_ms;            /* window rows that end by then are dropped */
    /* During a re-ranking, element 0 is the score by the new formula, if that fits. */
    struct fact_numbers reranked;
    int64_t last_ms; /* the time of its `last` values; UNSET counts as the oldest */
    /*
     * For a windowed value, when it stops counting; where none is given, the steps are UTC's. For a
     * `last` value that is carried in, its own time.
     */
    struct fact_numbers times_ms;
    const struct member_ref *hint; /* saves a lookup; null in recovery */
};

struct member_removed {
    struct bytes board, member;
    int64_t period;
    const struct member_ref *hint; /* saves a lookup; null in recovery */
};

extern const struct fact_type member_scored, member_removed;

/* The tie number that goes with a new score. */
int64_t member_tie_for(const struct member_ref *member, int64_t score);
