/* The operator's commands for checkpoints and the clock. */
#pragma once

#include "engine/command/command.h"

extern const struct command admin_save, admin_bgsave, admin_lastsave, admin_clock_accept;
