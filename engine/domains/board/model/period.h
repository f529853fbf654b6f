/*
 * A board's periods, and the facts that begin, close and forget them. A period has a record only
 * while it has members. Facts carry every boundary, so neither recovery nor a reader needs tzdata.
 */
#pragma once

#include "engine/domains/board/model/board.h"
#include "engine/domains/events/model/changes.h"

/* The number by which facts name a period that is being built aside: see staging.h. */
#define PERIOD_STAGED PERIOD_MIN

struct period {
    int64_t number;
    int64_t ends_ms;        /* or UNSET */
    struct scoring scoring; /* a copy, since a new formula does not apply to an ended period */
    shm_ref windows;        /* once a member has a value in one: see window.h */
    struct standings standings;
    struct standings shadow; /* empty, except while it is being copied: see shadow.h */
    /* See board_rows.h: the number of its latest notice, and how many rows have followed that. */
    int64_t notice, rows_sent;
};

_Static_assert(sizeof(struct period) == 208, "shared layout");

/* The first period with this number or a later one, or zero. */
shm_ref period_from(struct view *view, const struct board *board, int64_t number);

/* Zero if it has no members. */
shm_ref period_find(struct view *view, const struct board *board, int64_t number);

/* For any reader: the current period, even if its rollover has not run yet. */
int64_t period_current(const struct board *board, int64_t now_ms);

/* Whether a period up to the current one may still be read. */
static inline bool period_is_kept(const struct board *board, int64_t number, int64_t current)
{
    return number >= current - board->settings.keep && number > board->forgotten_through;
}

/* For the writer's thread. Each gives null if there is no such period. */
const struct period *period_peek_from(struct heap *heap, const struct board *board, int64_t number);
const struct period *period_next_to_close(struct heap *heap, const struct board *board);
const struct period *period_next_to_slide(struct heap *heap, const struct board *board);
const struct period *period_due_to_forget(struct heap *heap, const struct board *board);

/*
 * When it is to be closed: as its grace ends. UNSET for a null period, one that never ends, and one
 * whose windows have yet to reach its last instant.
 */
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

/*
 * Announces that a closed period has changed: in one member, or with none as a whole. A period that
 * was empty has not been closed by a fact, so this also says how far periods have closed.
 */
struct period_amended {
    struct bytes board, member;
    int64_t number, unit, closed_through;
};

extern const struct fact_type period_opened, period_begun, period_closed, period_forgotten,
    period_amended;

/* For applying facts. */

/* Readies a zeroed record, with the board's formula. */
void period_init(struct heap *heap, const struct board *board, struct period *period,
                 int64_t number, int64_t ends_ms);
struct period *period_add(struct state *state, const struct board *board, int64_t number,
                          int64_t ends_ms);
void period_remove(struct state *state, const struct board *board, shm_ref period);

/* Tells any mirrors to read a period again. It need not have a record. */
void period_notify(struct state *state, const struct board *board, int64_t number,
                   enum mirror_table notice);

/* For mirrors, to which the one period of a board without any is "". */
struct number_text period_label(const struct board *board, int64_t number);
void period_put_row(struct row_sink *sink, struct bytes name, const struct board *board,
                    const struct period *period);

/* A lazy_free_disposer, which leaves the board as it is. */
void period_dispose(struct heap *heap, shm_ref ref);

void periods_copy_formula(struct heap *heap, const struct board *board);
void periods_set_deadline(struct state *state, const struct board *board);

/* After the windows of a period have changed. It may be null, if it has been removed. */
void periods_set_window_deadline(struct state *state, const struct board *board,
                                 const struct period *changed);

/* The same while loading, before the period's windows are filled. */
void periods_expect_slide(struct state *state, const struct board *board, int64_t number,
                          int64_t due_ms);

void period_defrag(struct defrag_walk *walk, const struct period *period);

/* These claim what a period owns, but for its windows; the second claims the records too. */
void period_check(struct audit *audit, const struct period *period);
void periods_check(struct audit *audit, const struct board *board);
