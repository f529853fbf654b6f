/* The commands by which the server describes itself. */
#pragma once

#include "engine/command/command.h"

extern const struct command info_command, info_config, info_info;
