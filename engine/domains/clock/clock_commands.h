/* The clock's commands, for callers outside the domain. */
#pragma once

#include "engine/command/command.h"

/* TIME. A server lists it among its own commands, but an attached process can answer it too. */
extern const struct command clock_time;
