/*
 * Boards as mirrors get them: see events/model/changes.h. A mirror reads a closed period itself,
 * after a notice. If the period is to leave the server before every mirror has acknowledged that,
 * its rows are first sent through the topic. So a mirror that is down costs disk, and never memory.
 */
#pragma once

#include "engine/domains/board/model/period.h"
#include "engine/domains/events/model/changes.h"

#define PERIOD_ROWS_SENT_MAX 16 /* by one fact */

/* Whether some mirror may lack a closed period as it is now. */
static inline bool period_is_owed(const struct state *state, const struct period *period)
{
    const struct topics *topics = changes_topics(state);
    uint64_t released = topics->retention[TOPIC_CHANGE].released;
    if (period->notice < topics->mirror_marks.begun)
        return changes_await_copy(state);
    return (uint64_t)period->notice > released &&
           period->rows_sent < period->standings.ranking.order.count;
}

/* Sends a period's next few rows to the topic. If `first` is zero, it begins again. */
struct period_sent {
    struct bytes board;
    int64_t number, first;
};

extern const struct fact_type period_sent;

/* For a period that is owed: where its next period_sent begins. */
static inline int64_t period_next_to_send(const struct state *state, const struct period *period)
{
    return period->notice < changes_topics(state)->mirror_marks.begun ? 0 : period->rows_sent;
}

/* For applying facts. These do nothing unless changes_are_wanted(). */
void board_note_change(struct state *state, const struct board *board);
void board_note_drop(struct state *state, const struct board *board);
void ban_note_change(struct state *state, const struct board *board, struct bytes member,
                     bool is_banned);

void board_find_rows(struct row_scan *scan);
