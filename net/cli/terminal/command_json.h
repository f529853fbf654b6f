/* The command table as JSON, from which net/bindings/generate makes the libraries' typed calls. */
#pragma once

#include "engine/command/command_table.h"

/* Prints {"refusals": [word...], "commands": [row...]} on one line. */
void command_json_print(const struct command_table *table);
