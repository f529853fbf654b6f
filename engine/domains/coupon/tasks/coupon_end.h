/*
 * Logs the engine's time whenever a coupon's END passes. Passing it changes nothing else that is
 * stored, so without this a restart under a clock that has stepped back would revive the coupon.
 */
#pragma once

#include "engine/tasks/task.h"

extern const struct task coupon_end_task;
