/* Matches CSV headings and JSON keys to the expected columns. All text is UTF-8. */
#pragma once

#include "net/connectors/files/row_file.h"

/* Finds a column by name, ignoring case and separators. ROW_FILE_NO_COLUMN if there is none. */
int headings_named(const struct row_file *file, const char *name);

/* The same, after applying --rename. ROW_FILE_IGNORED if --ignore names the heading. */
int headings_find(const struct row_file *file, const char *heading);

/* For an unknown heading: a bit for each column that it may be a misspelling of. */
uint32_t headings_resembled(const struct row_file *file, const char *heading);

/* Notes that the file has this column. */
void headings_take(struct row_file *file, int column);

/* Notes an unknown heading. It is a fault if it resembles a column in `missing`. */
void headings_pass_over(struct row_file *file, const char *heading, uint32_t missing);

/* Reports a --rename to an unknown column or, after a walk, from a heading that never came. */
void headings_check_renames(struct row_file *file);

/* For g_free(): the columns' names, with commas between. */
char *headings_list(const struct row_file *file);
