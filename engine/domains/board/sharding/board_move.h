/* Moves a board to another shard, a member at a time, while it is written to. */
#pragma once

#include "engine/sharding/sharded_form.h"

extern const struct sharded_form board_sharded_form;
