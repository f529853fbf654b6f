/* Forgets what has long been idle: producers, carried values, and a staged period. */
#pragma once

#include "engine/tasks/task.h"

extern const struct task producer_expiry_task, carry_expiry_task, staging_expiry_task;
