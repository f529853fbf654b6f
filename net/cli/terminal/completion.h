/* What may come next on a line of the shell, by the command table and the server's own names. */
#pragma once

#include "hotshelf.h"

#include <glib.h>

/* `before` are the whole words so far, ending with null. Gives sorted text, fit to be typed. */
GPtrArray *completion_find(hotshelf *handle, char **before, const char *partial);
