/* The validator: checks every todo, each kind's count of open ones, and the runs. */
#pragma once

#include "engine/core/state.h"

void todo_check(struct audit *audit, const struct root *root);
