/* Writes rows as CSV or JSON Lines. A failure to write shows in the file's error flag. */
#pragma once

#include "hotshelf.h"
#include "net/connectors/files/row_file.h"

#include <stdio.h>

struct rows_out {
    FILE *file;
    enum sheet_format format;
    bool marks_byte_order;
    const struct column *columns;
    size_t column_count;
    uint64_t count;
};

void rows_out_begin(struct rows_out *out, const struct column *columns, size_t count);

/* A value for each column. */
void rows_out_put(struct rows_out *out, const hotshelf_value *values);

/* The same from a map that has those keys, and perhaps others. */
void rows_out_put_map(struct rows_out *out, const hotshelf_value *map);
