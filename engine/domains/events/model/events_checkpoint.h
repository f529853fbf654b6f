/* Events in a checkpoint: each topic's, oldest first, then its id skips, owners and consumers. */
#pragma once

#include "engine/core/domain.h"

extern const struct saved_form events_saved_form;
