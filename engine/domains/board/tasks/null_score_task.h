/* Gives null scores to the members of a board from release 0.1.0. See model/null_score_upgrade.h.
 */
#pragma once

#include "engine/tasks/task.h"

extern const struct task null_score_task;
