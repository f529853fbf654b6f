#pragma once

#include "engine/command/command_table.h"

/* Fills the table with every command of a server: the engine's, and the group "connection". */
void connection_table_init(struct command_table *table);
