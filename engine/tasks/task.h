/*
 * A task is work that no request does: what falls due with time, and big work in small steps. It
 * runs on the writer's thread, between two turns of requests. scheduler.h decides when.
 */
#pragma once

#include "engine/core/call.h"

/* Work is counted in entries looked at. These are what emitting a fact costs, and a slice may. */
#define TASK_FACT_WORK 128
#define TASK_SLICE_WORK (256 * TASK_FACT_WORK)

struct budget {
    size_t limit, spent;
};

#define BUDGET_UNLIMITED ((struct budget){.limit = SIZE_MAX})

static inline size_t budget_left(const struct budget *budget)
{
    return budget->limit - MIN(budget->spent, budget->limit);
}

enum task_priority {
    /* These emit facts, so they run only while the engine admits writes. */
    TASK_NORMAL, /* all that are due share one slice equally */
    TASK_URGENT, /* the same, but once it is behind it gets six times its share */
    /*
     * This emits none, so a follower runs it too. It is due at once or not, and has a whole slice.
     */
    TASK_HOUSEKEEPING,
};

struct task {
    enum task_priority priority;
    bool completes_futures; /* that cannot be rolled back, so it never runs inside an EXEC */
    /* When it is next due, by the engine's time, or UNSET. Zero is at once. */
    int64_t (*due_ms)(struct writer *writer);
    /*
     * Does some of the work, and adds what that cost to `budget->spent`. It is called again while
     * it is due and has budget left. It refuses only for want of memory.
     */
    hotshelf_status (*step)(struct call *call, struct budget *budget);
    /* Optional: frees the `progress` of one of its futures, if free() is not enough. */
    void (*free_progress)(void *progress);
};
