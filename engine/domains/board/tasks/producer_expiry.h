/* Forgets the producers that have been idle for long. See model/producer.h. */
#pragma once

#include "engine/tasks/task.h"

extern const struct task producer_expiry_task;
