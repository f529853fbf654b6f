/* Todos in a checkpoint: the kinds, then each user's todos, then each user's runs. */
#pragma once

#include "engine/core/domain.h"

extern const struct saved_form todo_saved_form;
