/* What the rest of the program knows of the sorted-set commands. */
#pragma once

#include "engine/command/command.h"

/* For how long a request with COMMAND_BLOCKS may wait for a member. */
int64_t zset_block_ms(const struct request *request);
