/*
 * Converts between the server's values and SQL's. Times are in UTC. Text that is not UTF-8, has a
 * zero byte or begins with "base64:" is stored as that prefix and its base64, so that any bytes
 * survive in a column which people can read.
 */
#pragma once

#include "net/connectors/tables/schema.h"

/* New text goes to `texts`. */
hotshelf_value sql_value_of(enum column_type type, hotshelf_value value, GStringChunk *texts);

/* What does not have the column's form stays text. */
hotshelf_value sql_value_read(enum column_type type, struct bytes text, GStringChunk *texts);

/* Adds a value to a hash. A decimal counts by its worth, whatever its scale. */
uint64_t sql_value_hash(const hotshelf_value *value, uint64_t seed);
uint64_t sql_row_hash(const hotshelf_value *row, size_t width);

/* Appends it as SQL shows it, with control characters escaped. A null is appended as `null`. */
void sql_value_print(GString *out, enum column_type type, hotshelf_value value, const char *null);

/* A copy whose text is in `texts`. */
hotshelf_value sql_value_keep(hotshelf_value value, GStringChunk *texts);
