/*
 * Re-ranking: changing the formula of a board that has members. From rerank_begun on, the members
 * are copied to shadows (shadow.h) with their new scores. Then board_tuned swaps those in, so the
 * whole new definition takes effect at one instant.
 *
 * A write whose new score would not fit goes ahead, and leaves its member out of the shadow. The
 * task then meets that member, and aborts.
 */
#pragma once

#include "engine/domains/board/model/shadow.h"

/* The definition to come. */
struct rerank {
    struct board_settings settings;
    struct schema schema;
};

/* The formula that a period is being re-ranked to. Null if it is not. */
static inline const struct scoring *rerank_scoring(struct view *view, const struct board *board,
                                                   int64_t period)
{
    if (!board->rerank || period < board->span.number)
        return NULL;
    return &((const struct rerank *)view_peek(view, board->rerank))->settings.scoring;
}

/* As metric_values_score(), by that formula. It may read metrics that nobody has yet. */
bool rerank_score(struct view *view, const struct member_ref *member,
                  const struct metric_values *values, int64_t *score);

/* Without a schema, the board keeps its own. */
struct rerank_begun {
    struct bytes board;
    struct settings_given settings;
    struct schema_given schema;
};

/* The second has a struct board_fact, and ends either job that uses shadows. */
extern const struct fact_type rerank_begun, shadow_aborted;

/*
 * For applying facts. The switch does nothing to a board that is not being re-ranked, and fails if
 * members are still to be copied.
 */
bool rerank_switch(struct state *state, const struct board *board);

/* Ends whichever job there is. */
void shadow_discard(struct state *state, const struct board *board);

void rerank_check(struct audit *audit, const struct board *board);
