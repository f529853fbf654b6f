/*
 * A period's shadow is a second copy of its standings, which no read looks at. A task copies the
 * members into it, and every write puts its member in both. Once it is whole, one fact puts it to
 * use, so readers see that happen at one instant; or shadow_aborted drops it. Members keep their
 * tie numbers. A board has one such job at a time:
 *
 * - A re-ranking (rerank.h) copies the current period and any later one, with new scores.
 * - FREEZE ALL (freeze.h) copies one period, with each metric's value in the slot of its position.
 */
#pragma once

#include "engine/domains/board/model/member.h"

static inline bool shadow_covers(const struct board *board, int64_t period)
{
    return board->rerank ? period >= board->span.number : period == board->freezing;
}

/* A period that still has members to copy. Null if there is none. */
const struct period *shadow_find_unfinished(struct heap *heap, const struct board *board);

struct shadow_copied {
    struct bytes board, member;
    int64_t period, score;
    const struct member_ref *hint; /* saves a lookup; null in recovery */
};

extern const struct fact_type shadow_copied;

/* For applying facts. */

/* After `rerank` or `freezing` has been set. Each member will have so many slots. */
void shadow_begin(struct state *state, const struct board *board, uint8_t slots);

/* Copies a member that is in its period, with that score. */
void shadow_put(struct heap *heap, const struct member_ref *member, int64_t score);

/* Frees what the shadows hold now, and ends the job. The caller then clears `rerank`. */
void shadow_end(struct state *state, const struct board *board);
