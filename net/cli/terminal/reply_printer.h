/* Prints replies as aligned tables. Control characters in users' text are escaped. */
#pragma once

#include "hotshelf.h"

/* `headings` are for a list of lists; they end with null, and may be null. */
void reply_printer_print(const hotshelf_value *reply, const char *const *headings);

/* Prints the server's own multi-line text, such as INFO's, with its line breaks. */
void reply_printer_print_lines(hotshelf_bytes text);
