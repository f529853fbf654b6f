/* Frees what has been dropped, in the background: see shm/containers/lazy_free.h. */
#pragma once

#include "engine/tasks/task.h"
#include "shm/containers/lazy_free.h"

#define FREE_OBJECT_WORK 4

/* A leader does this as a task of its own. A follower does it between two batches. */
static inline void free_task_step(struct heap *heap, struct budget *budget)
{
    lazy_free_slice(heap, budget->limit / FREE_OBJECT_WORK);
    budget->spent += budget->limit;
}
