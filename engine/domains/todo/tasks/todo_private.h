/* What the writer keeps for todos in its own memory: see writer_private(). */
#pragma once

#include "engine/domains/todo/model/gate_meters.h"
#include "engine/domains/todo/tasks/kind_drop.h"
#include "engine/domains/todo/tasks/reclaim.h"
#include "engine/tasks/daily_pass.h"

struct todo_private {
    uint64_t reconciles[HOTSHELF_FILTER_QUIET + 1]; /* since the start, by what stopped them */
    struct reclaim_pass reclaim;
    struct daily_pass runs;
    struct drop_pass drop;
    struct gate_meters gates;
};

static inline struct todo_private *todo_private_of(const struct writer *writer)
{
    return writer_private(writer, DOMAIN_TODO);
}
