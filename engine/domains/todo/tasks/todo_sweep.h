/* Stores and announces what deadlines have done to todos, and forgets those past their KEEP. */
#pragma once

#include "engine/tasks/task.h"

extern const struct task todo_sweep_task;
