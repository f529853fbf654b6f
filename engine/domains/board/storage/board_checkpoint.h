/* Boards in a checkpoint. Each has its definition, then its periods, then its windows. */
#pragma once

#include "engine/core/domain.h"

extern const struct saved_form board_saved_form;
