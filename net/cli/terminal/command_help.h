/* Describes the commands from their rows in the table: as help, and as docs/reference.md. */
#pragma once

#include "engine/command/command_table.h"

/* Prints help on a command or a group, or with null an index. False if there is no such topic. */
bool command_help_print(const struct command_table *table, const char *topic);

/* Prints the same help on every command, as Markdown. */
void command_help_print_reference(const struct command_table *table);
