/* Runs the tasks that are due, in slices that are short enough to go between turns of requests. */
#pragma once

#include "engine/tasks/future.h"
#include "engine/tasks/task.h"

#define SCHEDULER_TASKS_MAX 32

struct scheduler {
    const struct task *tasks[SCHEDULER_TASKS_MAX];
    size_t task_count;
    struct futures futures;
};

/* Makes it the writer's scheduler, with the tasks of every domain. */
void scheduler_init(struct scheduler *scheduler, struct writer *writer);
void scheduler_add(struct scheduler *scheduler, const struct task *task);

/* When the first task that emits facts is due, or UNSET. */
int64_t scheduler_next_ms(struct writer *writer);

/* How long the oldest deadline has waited. Work that is simply due at once does not count. */
int64_t scheduler_lag_ms(struct writer *writer, int64_t now_ms);

/* Does a slice of those that are due at the call's time. Refuses only for want of memory. */
hotshelf_status scheduler_run(struct call *call);

/* The same for the tasks of priority TASK_HOUSEKEEPING. */
bool scheduler_has_housekeeping(struct writer *writer);
void scheduler_run_housekeeping(struct call *call);
