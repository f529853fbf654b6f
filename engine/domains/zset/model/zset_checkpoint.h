/* Sorted sets in a checkpoint, those that are being built aside included. */
#pragma once

#include "engine/core/domain.h"

extern const struct saved_form zset_saved_form;
