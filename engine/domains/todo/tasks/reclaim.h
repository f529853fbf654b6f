/*
 * What the sweep does when it has no memory for the ending of the first todo that is due. That can
 * happen only to data which was stored without the promise of margins.h. Waiting would not help, as
 * the todos that could be forgotten come later in the order of deadlines. So a pass over all lists
 * that are due forgets those, out of turn.
 */
#pragma once

#include "engine/tasks/task.h"

/* A wrong value here only delays a list until the next pass. */
struct reclaim_pass {
    uint32_t rank; /* in the deadline index, of the next list */
    bool has_freed;
    int64_t next_ms; /* before which the lists that it has passed have nothing to forget */
    int64_t rests_until_ms;
};

/* Refuses with OOM, as the sweep has just done, once there is nothing more to forget for now. */
hotshelf_status reclaim_step(struct call *call, struct reclaim_pass *pass, struct budget *budget);
