/* Deletes the keys that have expired. Reads already treat them as gone. */
#pragma once

#include "engine/tasks/task.h"

extern const struct task key_expiry_task;
