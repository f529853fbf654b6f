/*
 * A board's periods, and the facts that begin, close and forget them. A period has a record only
 * while it has members. Facts carry every boundary, so neither recovery nor a reader needs tzdata.
 */
#pragma once

#include "engine/domains/board/model/board.h"

struct period {
    int64_t number;
    int64_t ends_ms;        /* or UNSET */
    struct scoring scoring; /* a copy, since a new formula does not apply to an ended period */
    struct standings standings;
    struct standings reranked; /* empty, except during a re-ranking: see rerank.h */
};

_Static_assert(sizeof(struct period) == 144, "shared layout");

/* The first period with this number or a later one, or zero. */
shm_ref period_from(struct view *view, const struct board *board, int64_t number);

/* Zero if it has no members. */
shm_ref period_find(struct view *view, const struct board *board, int64_t number);

/* For any reader: the current period, even if its rollover has not run yet. */
int64_t period_current(const struct board *board, int64_t now_ms);

/* For the writer's thread. Each gives null if there is no such period. */
const struct period *period_peek_from(struct heap *heap, const struct board *board, int64_t number);
const struct period *period_next_to_close(struct heap *heap, const struct board *board);
const struct period *period_due_to_forget(struct heap *heap, const struct board *board);

/* When its grace ends. UNSET for a null period, or one that never ends. */
int64_t period_closes_ms(const struct board *board, const struct period *period);

/* Creates a period's record. Its first member must be added in the same heap step. */
struct period_opened {
    struct bytes board;
    int64_t number, ends_ms;
};

/* A new period has become the current one. */
struct period_begun {
    struct bytes board;
    struct period_span span;
    int64_t goes_back; /* 1 if the engine's time has been brought back */
};

/* For period_closed and period_forgotten. `unit` and `members` are only for the event. */
struct period_ended {
    struct bytes board;
    int64_t number, unit, members;
};

extern const struct fact_type period_opened, period_begun, period_closed, period_forgotten;

/* For applying facts. */
void period_remove(struct state *state, const struct board *board, shm_ref period);
void periods_copy_formula(struct heap *heap, const struct board *board);
void periods_set_deadline(struct state *state, const struct board *board);
void periods_free_lazily(struct heap *heap, const struct board *board);

void periods_check(struct audit *audit, const struct board *board);
