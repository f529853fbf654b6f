/* The parts of a board as records, for a checkpoint or another shard. For the writer's thread. */
#pragma once

#include "engine/domains/board/model/board_facts.h"
#include "engine/domains/board/model/freeze.h"
#include "engine/domains/board/model/staging.h"
#include "engine/domains/board/model/window.h"

struct board_defined board_describe(struct view *view, const struct board *board,
                                    struct metric_names *names);

/* For a board that has one. If its `period` is UNSET, it has top rows, which the second begins. */
struct period_frozen frozen_describe(struct view *view, const struct board *board,
                                     struct metric_names *names);
struct freeze_changed frozen_describe_rows(struct view *view, const struct board *board,
                                           struct metric_names *names);

struct staging_begun staging_describe(struct view *view, const struct board *board);
struct staging_advanced staging_describe_progress(struct view *view, const struct board *board);

/* The slots are as schema.h lays them out. Those that are zero are left out. */
struct saved_member {
    struct bytes member, group;
    int64_t key, tie;
    int64_t recorded; /* a bit for each metric */
    struct fact_numbers slots[SLOTS_MAX / FACT_NUMBERS_MAX];
};

/* clang-format off */
#define SAVED_MEMBER_FIELDS                                                                        \
    FACT_NAME(struct saved_member, member),                                                        \
    FACT_OPTIONAL_NAME(struct saved_member, group),                                                \
    FACT_NUMBER(struct saved_member, key, INT64_MIN, INT64_MAX),                                   \
    FACT_NUMBER(struct saved_member, tie, 0, INT64_MAX - 2),                                       \
    FACT_NUMBER(struct saved_member, recorded, 0, UINT16_MAX),                                     \
    FACT_NUMBERS(struct saved_member, slots[0], INT64_MIN, INT64_MAX),                             \
    FACT_NUMBERS(struct saved_member, slots[1], INT64_MIN, INT64_MAX)
/* clang-format on */

void member_describe(struct view *view, const struct standings *standings, shm_ref ref,
                     struct saved_member *record);

static inline uint64_t saved_member_slots(const struct saved_member *record)
{
    return record->slots[0].given | record->slots[1].given << FACT_NUMBERS_MAX;
}

static inline bool saved_member_fits(const struct saved_member *record,
                                     const struct standings *standings)
{
    return saved_member_slots(record) >> standings_width(&standings->ranking) == 0;
}

/* Into the metrics of a member that has just been added. */
static inline void saved_member_fill(const struct saved_member *record,
                                     struct member_metrics *stored)
{
    for (uint64_t given = saved_member_slots(record); given; given &= given - 1) {
        size_t slot = (size_t)__builtin_ctzll(given);
        stored->slots[slot] = record->slots[slot / FACT_NUMBERS_MAX].each[slot % FACT_NUMBERS_MAX];
    }
}

struct saved_window_row {
    int64_t end_ms;
    struct fact_numbers sums; /* of the metrics that have a window, in order */
};

struct saved_window_row window_row_describe(const struct window_row *row);
