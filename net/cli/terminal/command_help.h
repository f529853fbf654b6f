/* What the command table says of itself, for people. */
#pragma once

#include "engine/command/command_table.h"

/* Prints help on a command or a group, or with null an index. False if there is no such topic. */
bool help_print(const struct command_table *table, const char *topic);
