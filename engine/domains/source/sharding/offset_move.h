/* A move carries each partition's offsets for its slots. Dead letters stay where they were made. */
#pragma once

#include "engine/sharding/sharded_form.h"

extern const struct sharded_form source_sharded_form;
