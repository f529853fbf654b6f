/*
 * Re-ranking: changing the formula of a board that has members. From rerank_begun on, the current
 * period and any later one have second standings, which no read looks at. A task copies the members
 * into them with their new scores, and every write puts its member in both. Then board_tuned swaps
 * the two, so the new definition takes effect at one instant; or rerank_aborted drops the copy.
 * Members keep their tie numbers.
 *
 * A write whose new score would not fit goes ahead, and leaves its member out of the second
 * standings. The task then meets that member, and aborts.
 */
#pragma once

#include "engine/domains/board/model/member.h"

struct rerank {
    int64_t number; /* by which its future is found */
    struct board_settings settings;
};

/* The formula that a period is being re-ranked to. Null if it is not. */
static inline const struct scoring *rerank_scoring(struct view *view, const struct board *board,
                                                   int64_t period)
{
    if (!board->rerank || period < board->span.number)
        return NULL;
    return &((const struct rerank *)view_peek(view, board->rerank))->settings.scoring;
}

/* A period that still has members to copy. Null if there is none. */
const struct period *rerank_find_unfinished(struct heap *heap, const struct board *board);

struct rerank_begun {
    struct bytes board;
    struct settings_given settings;
};

struct rerank_copied {
    struct bytes board, member;
    int64_t period, score;
    const struct member_ref *hint; /* saves a lookup; null in recovery */
};

struct rerank_aborted {
    struct bytes board;
};

extern const struct fact_type rerank_begun, rerank_copied, rerank_aborted;

/*
 * For applying facts. Each does nothing to a board that is not being re-ranked. The switch fails if
 * members are still to be copied.
 */
bool rerank_switch(struct state *state, const struct board *board);
void rerank_discard(struct state *state, const struct board *board);

void rerank_check(struct audit *audit, const struct board *board);
