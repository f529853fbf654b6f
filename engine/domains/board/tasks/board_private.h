/* What the writer keeps for boards in its own memory: see writer_private(). */
#pragma once

#include "engine/domains/board/model/board_constants.h"
#include "engine/tasks/daily_pass.h"

/*
 * How far the copying to a shadow has come through a period's order. It is only a hint: a wrong one
 * costs nothing but time.
 */
struct shadow_position {
    shm_ref period;
    int64_t score;
    uint64_t number;
    struct name_copy name;
};

/* A daily pass through one index of every board. */
struct boards_pass {
    struct daily_pass daily;
    uint32_t board_rank; /* by name: the board that it is at */
};

struct task_rest {
    int64_t until_ms;
    int64_t stored_ms; /* the stored time when that was set */
};

struct board_private {
    struct shadow_position shadow;
    struct task_rest carry_rest;
    struct boards_pass producers, carried;
    struct board_meter meters[BOARD_METERS];
};

static inline struct board_private *board_private_of(const struct writer *writer)
{
    return writer_private(writer, DOMAIN_BOARD);
}
