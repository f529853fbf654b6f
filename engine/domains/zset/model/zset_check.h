/* The validator of sorted sets. */
#pragma once

#include "engine/core/state.h"

void zset_check(struct audit *audit, const struct root *root);
