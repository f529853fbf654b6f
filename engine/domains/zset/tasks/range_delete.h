/*
 * Deletes a range of ranks. The first fact hides all of it behind a range tombstone (see zset.h).
 * The request frees a short range itself, and leaves the rest of a long one to the task.
 */
#pragma once

#include "engine/domains/zset/model/zset.h"
#include "engine/tasks/task.h"

extern const struct task range_delete_task;

/* `zset` is the key's set, and has these ranks. Inside an EXEC, they are all freed at once. */
hotshelf_status range_delete(struct call *call, struct bytes key, const struct zset *zset,
                             uint32_t first, uint32_t count);
