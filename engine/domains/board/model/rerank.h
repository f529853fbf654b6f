/*
 * Changing the formula of a board that has members. Between a begin and a switch (or an abort),
 * each period from the current one on has second standings, which no read looks at. A task copies
 * the members over with their new scores, and every write puts its member in both. The switch swaps
 * them in one fact, so the definition takes effect at that instant; members keep their tie numbers.
 *
 * A write whose new score would not fit goes ahead, and leaves its member out of the second
 * standings. The task then meets the member, and aborts.
 */
#pragma once

#include "engine/domains/board/model/member.h"

struct rerank {
    int64_t number;
    struct terms terms;
};

/* The formula that a period is being re-ranked to. Null if it is not. */
static inline const struct scoring *rerank_scoring(struct view *view, const struct board *board,
                                                   int64_t period)
{
    if (!board->rerank || period < board->span.number)
        return NULL;
    return &((const struct rerank *)view_peek(view, board->rerank))->terms.scoring;
}

/* A period that still has members to copy. Null if there is none. */
const struct period *rerank_find_unfinished(struct heap *heap, const struct board *board);

struct rerank_begun {
    struct bytes board;
    struct terms_given terms;
};

struct rerank_copied {
    struct bytes board, member;
    int64_t period, score;
    const struct seat *seat;
};

struct rerank_aborted {
    struct bytes board;
};

extern const struct fact_type rerank_begun, rerank_copied, rerank_aborted;

/* For those who apply facts. Each does nothing to a board that is not being re-ranked. */
bool rerank_switch(struct state *state, const struct board *board);
void rerank_discard(struct state *state, const struct board *board);

void rerank_check(struct audit *audit, const struct board *board);
