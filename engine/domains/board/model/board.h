/* A leaderboard in the segment: its definition, what it owns, and the deadlines of its tasks. */
#pragma once

#include "engine/domains/board/definition/calendar.h"
#include "engine/domains/board/definition/formula.h"
#include "engine/domains/board/model/board_constants.h"
#include "engine/domains/board/model/standings.h"

#define BOARD_KEEP_MAX 10000

enum board_order { BOARD_DESCENDING, BOARD_ASCENDING };
enum board_ties { BOARD_TIES_FIRST, BOARD_TIES_MEMBER, BOARD_TIES_SHARED };
enum board_task {
    BOARD_TASK_ROLLOVER,
    BOARD_TASK_WINDOWS,
    BOARD_TASK_SHADOW,
    BOARD_TASK_RESCORE,
    BOARD_TASK_CARRY,
    BOARD_TASK_STAGING,
    BOARD_TASKS
};

/* In the order of their enums, and ending with null. */
extern const char *const board_order_words[],
    *const board_ties_words[], *const metric_fold_words[], *const period_unit_words[];

/*
 * A formula, compiled and as it was given. Under ORDER asc, one that divides or reads a `min`
 * metric is nullable: SCORE_NULL, which ranks last, then stands for no score, and is not a score
 * itself.
 */
struct scoring {
    shm_ref formula, text;
    uint16_t required; /* a bit for each metric without which the score is null, if it is read */
    bool is_nullable;
};

static inline bool score_is_null(int64_t score, bool is_nullable)
{
    return __builtin_expect(score == SCORE_NULL, 0) && is_nullable;
}

/* What a definition may change at will on a board that has members. */
struct board_settings {
    struct scoring scoring;
    int64_t grace_ms, keep;
};

/* Period numbers, both included. Both are UNSET if it is empty. */
struct period_range {
    int64_t first, last;
};

/* The board's name is stored after it. */
struct board {
    uint8_t order, ties, scale, unit;
    uint8_t meter;        /* see BOARD_METERS */
    uint8_t shadow_slots; /* of each member: see shadow.h */
    struct schema schema;
    struct board_settings settings;
    int64_t shift_ms; /* STARTS */

    struct period_span span; /* the current period, unless its rollover is still to come */
    shm_ref current;         /* its record, if it has members */
    shm_ref frozen;          /* see freeze.h */
    struct tree periods;     /* those that have members, by number */
    int64_t closed_through, forgotten_through; /* period numbers */

    int64_t sliding_from;     /* the first period whose windows have yet to slide, or UNSET */
    uint32_t sliding_members; /* in all such periods */
    shm_ref rerank;           /* while one is under way: see rerank.h */
    int64_t freezing;         /* the period that FREEZE ALL is copying, or UNSET */
    int64_t shadow_number;    /* by which the future of either is found */
    shm_ref null_upgrade;     /* while one is pending: see null_score_upgrade.h */
    shm_ref staging;          /* see staging.h */

    struct index carried; /* see carry.h, for these three */
    struct period_range uncarried;
    uint32_t carry_cursor;

    struct index banned;
    struct index producers;
    int64_t forgotten_active_ms; /* the latest of any producer that is forgotten, or UNSET */
    int64_t deadlines[BOARD_TASKS];
};

struct board_lists {
    struct tree by_name;
    struct deadline_index deadlines[BOARD_TASKS];
    int64_t last_shadow;
    bool meters_taken[BOARD_METERS];
};

_Static_assert(sizeof(struct board) == 312 && sizeof(struct board_lists) == 432, "shared layout");

/* Converts a score to the ranking's sort key, in which the best is lowest, or back again. */
static inline int64_t board_flip(const struct board *board, int64_t score_or_key)
{
    return board->order == BOARD_DESCENDING ? ~score_or_key : score_or_key;
}

static inline bool board_is_all_windows(const struct board *board)
{
    return board->schema.windowed_count == board->schema.metric_count;
}

static inline bool board_has_shadow(const struct board *board)
{
    return board->deadlines[BOARD_TASK_SHADOW] != UNSET;
}

static inline enum tree_ties board_tree_ties(uint8_t ties)
{
    return ties == BOARD_TIES_MEMBER ? TREE_TIES_BY_NAME : TREE_TIES_BY_NUMBER;
}

/* Null if there is none. */
const struct board *board_find(struct view *view, const struct root *root, struct bytes name,
                               struct board *copy);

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

static inline const struct board *board_named(struct state *state, struct bytes name)
{
    return board_find(&state->heap.latest, state->root, name, NULL);
}

void board_init(struct state *state);
struct board_lists *board_edit_lists(struct state *state);

void board_set_deadline(struct state *state, const struct board *board, enum board_task task,
                        int64_t time_ms);

/*
 * After the count of members whose windows have yet to slide has changed. Memory is promised to
 * each (see margins.h), since a step leaves the trees less tightly packed, and must not be refused.
 */
static inline void board_recount_sliding(struct state *state, const struct board *board,
                                         uint32_t before, uint32_t after)
{
    if (before == after)
        return;
    board_edit(&state->heap, board)->sliding_members += after - before;
    state_edit_root(state)->windowed_members += after - before;
}

/* For a fact that says no more than which board it is about. */
struct board_fact {
    struct bytes board;
};

extern const struct fact_field board_fact_fields[1];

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

static inline struct settings_given settings_describe(const struct view *view,
                                                      const struct board_settings *settings)
{
    return (struct settings_given){text_at(view_peek(view, settings->scoring.text), 0),
                                   settings->grace_ms, settings->keep};
}

/* The target must be open for writing. False if the formula does not compile. */
bool scoring_set(struct heap *heap, struct scoring *scoring, uint8_t order,
                 const struct schema *schema, struct bytes text);
bool settings_set(struct heap *heap, struct board_settings *settings, uint8_t order,
                  const struct schema *schema, const struct settings_given *given);

void scoring_free(struct heap *heap, const struct scoring *scoring);
void scoring_defrag(struct defrag_walk *walk, const struct scoring *scoring);
void scoring_check(struct audit *audit, const struct scoring *scoring);
