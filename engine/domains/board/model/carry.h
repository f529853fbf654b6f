/*
 * What members take from one period to the next: their CARRY metrics and their group. A write keeps
 * its member's record here up to date, so a change of period has nothing to do. Only the writer
 * reads these, when a member enters a period.
 *
 * A period that is swapped in, or that was there before the first CARRY metric, has members whose
 * records lag. Such periods are the board's `uncarried` range. A task works through it, and until
 * then carry_latest() looks in those periods too, none of them is forgotten, and no other is
 * swapped in.
 */
#pragma once

#include "engine/domains/board/model/member.h"
#include "engine/values/midnight.h"

#define CARRY_IDLE_DAYS 400

/* After it come the member's name and, as a second text, a member_carried with no names. */
struct carry {
    int64_t written_ms;
};

/* All that one member carries. */
struct member_carried {
    struct bytes board, member, group;
    int64_t period; /* the newest that it has values from */
    int64_t written_ms;
    struct fact_numbers values;
    struct fact_numbers times_ms; /* of the `last` values */
};

static inline bool carry_is_idle(int64_t written_ms, int64_t now_ms)
{
    return now_ms >= midnight_after(written_ms, CARRY_IDLE_DAYS);
}

static inline bool carry_is_empty(const struct member_carried *carried)
{
    return !carried->values.given && !carried->group.data;
}

static inline bool carry_lags(const struct board *board, int64_t period)
{
    return period >= board->uncarried.first && period <= board->uncarried.last;
}

/* What is stored for a member. `record` may be zero. */
void carry_read(const struct view *view, const struct board *board, struct bytes member,
                shm_ref record, struct member_carried *carried);

/* The same as it stands now: empty if that is idle, and with uncarried periods up to that one. */
void carry_through(struct view *view, const struct board *board, struct bytes member,
                   int64_t last_period, int64_t now_ms, struct member_carried *carried);

static inline void carry_latest(struct view *view, const struct board *board, struct bytes member,
                                int64_t now_ms, struct member_carried *carried)
{
    carry_through(view, board, member, board->uncarried.last, now_ms, carried);
}

/* Whether values from this period would be the latest. */
static inline bool carry_follows(const struct board *board, const struct member_carried *carried,
                                 int64_t period)
{
    bool time_has_gone_back = carried->period > board->span.number + 1;
    return period >= carried->period || time_has_gone_back;
}

/* Takes what a member has in its period, unless the carried values are from a later one. */
void carry_take(struct view *view, const struct member_ref *member, struct member_carried *carried);

/* Sets the uncarried range, and starts the task over. */
struct uncarried_changed {
    struct bytes board;
    struct period_range range;
};

struct carry_forgotten {
    struct bytes board, member;
};

extern const struct fact_type member_carried, uncarried_changed, carry_forgotten;

/* For applying facts. */
void carry_set_uncarried(struct state *state, const struct board *board, struct period_range range);

void carry_check(struct audit *audit, const struct board *board);
