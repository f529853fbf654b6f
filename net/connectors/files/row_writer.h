/* Writes rows as CSV or JSON Lines. A failure to write shows in the file's error flag. */
#pragma once

#include "hotshelf.h"
#include "net/connectors/files/row_file.h"

#include <stdio.h>

struct row_writer {
    FILE *file;
    enum row_file_format format;
    bool marks_byte_order;
    const struct file_column *columns;
    size_t column_count;
    uint64_t count;
};

void row_writer_begin(struct row_writer *out, const struct file_column *columns, size_t count);

/* A value for each column. */
void row_writer_put(struct row_writer *out, const hotshelf_value *values);

/* The same from a map with the columns as keys. One that it lacks is empty. */
void row_writer_put_map(struct row_writer *out, const hotshelf_value *map);
