/* A leaderboard in the segment: its definition, and the deadlines of its tasks. */
#pragma once

#include "engine/domains/board/definition/calendar.h"
#include "engine/domains/board/definition/formula.h"
#include "engine/domains/board/model/board_constants.h"
#include "engine/domains/board/model/standings.h"

#define METRIC_NAME_MAX 64
#define BOARD_KEEP_MAX 10000

enum board_order { BOARD_DESCENDING, BOARD_ASCENDING };
enum board_ties { BOARD_TIES_FIRST, BOARD_TIES_MEMBER, BOARD_TIES_SHARED };
enum metric_fold { METRIC_SUM, METRIC_LAST, METRIC_MAX, METRIC_MIN };
enum board_task {
    BOARD_TASK_ROLLOVER,
    BOARD_TASK_WINDOWS,
    BOARD_TASK_RERANK,
    BOARD_TASK_RESCORE,
    BOARD_TASKS
};

struct metric {
    int64_t window_ms, step_ms; /* zero without a window */
    uint8_t fold;
    uint8_t slot;      /* among the windowed metrics, or among the others */
    uint8_t time_slot; /* of a `last` metric: where member_metrics has its value's time */
    uint8_t name_size;
    char name[METRIC_NAME_MAX];
};

static inline struct bytes metric_name(const struct metric *metric)
{
    return (struct bytes){metric->name, metric->name_size};
}

struct metric_names {
    char text[METRICS_MAX * (METRIC_NAME_MAX + 1)];
};

/* Their names, with commas between. */
struct bytes metrics_join(const struct metric *metrics, size_t count, struct metric_names *names);

/*
 * A formula, compiled and as it was given. Under ORDER asc, one that divides or reads a `min`
 * metric is nullable: SCORE_NULL, which ranks last, then stands for no score, and is not a score
 * itself.
 */
struct scoring {
    shm_ref formula, text;
    uint16_t required; /* a bit for each metric without which the score is null */
    bool is_nullable;
};

static inline bool score_is_null(int64_t score, bool is_nullable)
{
    return __builtin_expect(score == SCORE_NULL, 0) && is_nullable;
}

/* What a definition may change on a board that has members. */
struct board_settings {
    struct scoring scoring;
    int64_t grace_ms, keep;
};

/* The board's name is stored after it. */
struct board {
    uint8_t order, ties, scale, unit;
    uint8_t metric_count, windowed_count;
    uint8_t last_count; /* of metrics that fold by `last` */
    bool is_zoned;      /* its zone is not UTC */
    shm_ref metrics;
    shm_ref zone;
    struct board_settings settings;

    struct period_span span; /* the current period, unless its rollover is still to come */
    shm_ref current;         /* its record, if it has members */
    shm_ref windows;         /* if a metric has one: see window.h */
    struct tree periods;     /* those that have members, by number */
    int64_t closed_through, forgotten_through; /* period numbers */

    shm_ref rerank;       /* while one is under way: see rerank.h */
    shm_ref frozen;       /* see freeze.h */
    shm_ref null_upgrade; /* while one is pending: see null_score_upgrade.h */
    struct index producers;
    int64_t forgotten_active_ms; /* the latest of any producer that is forgotten, or UNSET */
    int64_t deadlines[BOARD_TASKS];
};

struct board_lists {
    struct tree by_name;
    struct deadline_index deadlines[BOARD_TASKS];
    int64_t last_rerank;
};

_Static_assert(sizeof(struct metric) == 88 && sizeof(struct board) == 200 &&
                   sizeof(struct board_lists) == 128,
               "shared layout");

/* Converts a score to the ranking's sort key, in which the best is lowest, or back again. */
static inline int64_t board_flip(const struct board *board, int64_t score_or_key)
{
    return board->order == BOARD_DESCENDING ? ~score_or_key : score_or_key;
}

static inline bool board_is_all_windows(const struct board *board)
{
    return board->windowed_count == board->metric_count;
}

/* How many of its metrics have no window. */
static inline uint32_t board_plain_count(const struct board *board)
{
    return (uint32_t)(board->metric_count - board->windowed_count);
}

static inline void board_init_standings(const struct board *board, struct standings *standings)
{
    standings_init(standings,
                   board->ties == BOARD_TIES_MEMBER ? TREE_TIES_BY_NAME : TREE_TIES_BY_NUMBER,
                   board_plain_count(board) + board->last_count);
}

/*
 * The rest of this file is for the writer's thread only, and never for a read. Each function needs
 * a `board` that points into the segment, and not to a copy.
 */

static inline struct bytes board_name(const struct board *board)
{
    return text_at(board, sizeof *board);
}

static inline shm_ref board_ref(const struct heap *heap, const struct board *board)
{
    return (shm_ref)(((const uint8_t *)board - heap->segment.base) / 8);
}

static inline struct board *board_edit(struct heap *heap, const struct board *board)
{
    return heap_edit(heap, board_ref(heap, board));
}

/* Null if there is none. */
const struct board *board_find(struct view *view, const struct root *root, struct bytes name,
                               struct board *copy);

static inline const struct board *board_named(struct state *state, struct bytes name)
{
    return board_find(&state->heap.latest, state->root, name, NULL);
}

void board_init(struct state *state);
struct board_lists *board_edit_lists(struct state *state);

void board_set_deadline(struct state *state, const struct board *board, enum board_task task,
                        int64_t time_ms);

/* The board whose deadline for a task comes first. Null if none has one. */
const struct board *board_first_due(struct state *state, enum board_task task);
int64_t board_first_due_ms(struct state *state, enum board_task task);

/* Settings as a fact carries them. */
struct settings_given {
    struct bytes formula;
    int64_t grace_ms, keep;
};

#define SETTINGS_FIELDS(type)                                                                      \
    FACT_TEXT(type, settings.formula), FACT_NUMBER(type, settings.grace_ms, 0, DURATION_MAX_MS),   \
        FACT_NUMBER(type, settings.keep, 0, BOARD_KEEP_MAX)

#define SPAN_FIELDS(type)                                                                          \
    FACT_NUMBER(type, span.number, PERIOD_MIN, PERIOD_MAX),                                        \
        FACT_NUMBER(type, span.starts_ms, -TIME_MAX_MS, TIME_MAX_MS),                              \
        FACT_OPTIONAL(type, span.ends_ms, 0, 2 * TIME_MAX_MS),                                     \
        FACT_NUMBER(type, span.offset_ms, -2 * DAY_MS, 2 * DAY_MS)

/* The target must be open for writing. False if the formula does not compile. */
bool scoring_set(struct heap *heap, struct scoring *scoring, const struct board *board,
                 struct bytes text);
bool settings_set(struct heap *heap, struct board_settings *settings, const struct board *board,
                  const struct settings_given *given);

void scoring_free(struct heap *heap, const struct scoring *scoring);
void scoring_check(struct audit *audit, const struct scoring *scoring);
