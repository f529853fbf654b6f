/* Deletes the keys that have expired. Reads treat a key as gone from its time on, deleted or not.
 */
#pragma once

#include "engine/tasks/task.h"

extern const struct task expiries_task;
