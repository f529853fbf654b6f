/* Tab completion for the shell, from the command table and the names that the server has. */
#pragma once

#include "engine/command/command_table.h"

#include <glib.h>

/* `before` holds the complete words so far, and ends with null. Returns sorted candidates. */
GPtrArray *completion_find(const struct command_table *table, hotshelf *handle, char **before,
                           const char *partial);
