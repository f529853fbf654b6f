/* Events in a checkpoint: those in memory, then each topic's id skips, owners and consumers. */
#pragma once

#include "engine/core/domain.h"

extern const struct saved_form events_saved_form;
