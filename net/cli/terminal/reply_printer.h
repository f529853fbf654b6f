/* Replies laid out for a terminal. Users' text cannot reach it as a control sequence. */
#pragma once

#include "hotshelf.h"

/* `headings` are for a list of lists; they end with null, and may be null. */
void tabulate(const hotshelf_value *reply, const char *const *headings);

/* For text that is known to be the server's own lines. */
void tabulate_lines(hotshelf_bytes text);
