/* Sorted sets in a checkpoint, staging sets included. */
#pragma once

#include "engine/core/domain.h"

extern const struct saved_form zset_saved_form;
