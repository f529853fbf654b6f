/* The validator of boards: each structure, and that every score is what its formula gives. */
#pragma once

#include "engine/core/state.h"

void board_check(struct audit *audit, const struct root *root);
