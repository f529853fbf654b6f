/* Removes the blocks that are over. Reads and writes do not depend on it. */
#pragma once

#include "engine/tasks/task.h"

extern const struct task block_expiry_task;
