/* What the writer keeps for boards in its own memory: see writer_private(). */
#pragma once

#include "engine/tasks/daily_pass.h"

/*
 * How far a re-ranking has come through the old order. It is only a hint: a wrong one costs nothing
 * but time.
 */
struct rerank_position {
    shm_ref period;
    int64_t score;
    uint64_t number;
    struct name_copy name;
};

struct board_private {
    struct rerank_position rerank;
    struct daily_pass producers;
    uint32_t board_rank; /* by name: the board whose producers that pass is at */
};

static inline struct board_private *board_private_of(const struct writer *writer)
{
    return writer_private(writer, DOMAIN_BOARD);
}
