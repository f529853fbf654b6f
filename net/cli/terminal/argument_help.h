/* Puts a command's parameters into words, which the help and the reference each lay out. */
#pragma once

#include "engine/command/command.h"

#include <glib.h>

struct argument_help {
    char *label; /* its part of the command's syntax, such as "DUE time" */
    char *meaning;
    char *details;  /* "Values: ... Default: ...", or either, or empty */
    bool is_nested; /* it is part of the last argument that is not */
};

/* Returns an array of those, in the order of the syntax. Freeing it frees their text. */
GArray *argument_help_list(const struct command *command);
