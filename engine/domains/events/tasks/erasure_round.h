/* Ends each round of erasures on time: see erasures.h. */
#pragma once

#include "engine/tasks/task.h"

extern const struct task erasure_round_task;
