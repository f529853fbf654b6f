/*
 * A board's periods, and what time does to them: the next one begins, an ended one closes, and an
 * old one is forgotten. A period has a record only while it has members. Facts carry every
 * boundary, so neither recovery nor a reader needs tzdata.
 */
#pragma once

#include "engine/domains/board/model/board.h"

struct period {
    int64_t number;
    int64_t ends_ms;        /* or UNSET */
    struct scoring scoring; /* its own copy, as a later one does not reach an ended period */
    struct standings standings;
    struct standings reranked; /* empty, except while they are being made: see rerank.h */
};

_Static_assert(sizeof(struct period) == 144, "shared layout");

/* The first period with this number or a later one, or zero. */
shm_ref period_from(struct view *view, const struct board *board, int64_t number);

/* Zero if it has no members. */
shm_ref period_find(struct view *view, const struct board *board, int64_t number);

/* For any reader: the current period, also when the timers have yet to begin it. */
int64_t period_current(const struct board *board, int64_t now_ms);

/* For the writer. */
struct calendar period_calendar(struct call *call, const struct board *board);

/* Emits what is overdue in the board's calendar. A write does this first. */
hotshelf_status periods_catch_up(struct call *call, const struct board *board);

/* The last period that has closed by now, with members or without. The board is caught up. */
int64_t periods_closed_through(struct call *call, const struct board *board);

/* A member joins it in the same step. */
struct period_opened {
    struct bytes board;
    int64_t number, ends_ms;
};

extern const struct fact_type period_opened, period_begun, period_closed, period_forgotten;
extern const struct task periods_task;

/* For those who apply facts. */
void period_remove(struct state *state, const struct board *board, shm_ref period);
void periods_take_formula(struct heap *heap, const struct board *board);
void periods_set_deadline(struct state *state, const struct board *board);
void periods_free_lazily(struct heap *heap, const struct board *board);

void periods_check(struct audit *audit, const struct board *board);
