/* The todos' part in a sharded cluster. */
#pragma once

#include "engine/sharding/sharded_form.h"

extern const struct sharded_form todo_sharded_form;
