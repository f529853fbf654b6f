/*
 * Applies the batches that a follower has synced, in slices between turns of requests. Readers see
 * each batch whole or not at all, as on the leader.
 */
#pragma once

#include "engine/core/writer.h"
#include "engine/tasks/task.h"

struct applier {
    struct bytes batches; /* as the log has them, from the one in hand on */
    struct bytes facts;   /* what is left of that one; null between two */
    struct batch_header applied;
    int error; /* of state_replay_some(); nothing more is applied after one */
};

static inline bool applier_busy(const struct applier *applier)
{
    return applier->batches.size > 0;
}

bool applier_has_slice(const struct applier *applier, const struct writer *writer);

/* Does a little. Returns whether the latest state is one to publish. */
bool applier_step(struct applier *applier, struct writer *writer, struct budget *budget);
