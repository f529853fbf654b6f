/* A large file's rows as they were parsed, in a temporary file, so that it is parsed only once. */
#pragma once

#include "hotshelf.h"

#include <glib.h>
#include <stdio.h>

struct parsed_row {
    uint64_t line, offset; /* in the file that it came from */
    bool is_exported;
    uint32_t size; /* of its values, which follow */
};

struct parsed_rows {
    FILE *file;
    GString *buffer;
    int error; /* the first errno */
};

/* Forgets any rows that it has. */
void parsed_rows_begin(struct parsed_rows *rows);

/* A value is null, bytes, an integer or a decimal. */
void parsed_rows_add(struct parsed_rows *rows, struct parsed_row row, const hotshelf_value *values,
                     size_t count);

void parsed_rows_rewind(struct parsed_rows *rows);

/* False at the end, and after an error. The values last until the next call. */
bool parsed_rows_next(struct parsed_rows *rows, struct parsed_row *row, hotshelf_value *values,
                      size_t count);

void parsed_rows_free(struct parsed_rows *rows);
