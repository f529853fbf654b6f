/* Which of a sheet's columns a heading, or a key in JSON, stands for. All text is UTF-8. */
#pragma once

#include "net/connectors/files/row_file.h"

/* By its name alone, loosely matched. SHEET_NO_COLUMN if there is none. */
int headings_named(const struct sheet_file *sheet, const char *name);

/* The same after --rename, or SHEET_IGNORED. */
int headings_find(const struct sheet_file *sheet, const char *heading);

/* A bit for each column that a heading which is none of them may have been meant for. */
uint32_t headings_resembled(const struct sheet_file *sheet, const char *heading);

/* Notes that the file has this column. */
void headings_take(struct sheet_file *sheet, int column);

/* Notes a heading that is no column. It is a fault if it resembles one of those `missing`. */
void headings_pass_over(struct sheet_file *sheet, const char *heading, uint32_t missing);

/* Faults for a --rename to no column and, once the file has been walked, of no heading. */
void headings_check_renames(struct sheet_file *sheet);

/* For g_free(): the columns' names, with commas between. */
char *headings_list(const struct sheet_file *sheet);
