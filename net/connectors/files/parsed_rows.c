#include "net/connectors/files/parsed_rows.h"

#include "net/connectors/files/spool.h"

#include <errno.h>

void parsed_rows_begin(struct parsed_rows *rows)
{
    parsed_rows_free(rows);
    rows->buffer = g_string_new(NULL);
    rows->file = spool_temporary_file();
    rows->error = rows->file ? 0 : errno;
}

/* Of the number, or of the size that comes before the bytes. */
static size_t head_size(const hotshelf_value *value)
{
    return value->type == HOTSHELF_NULL      ? 0
           : value->type == HOTSHELF_BYTES   ? sizeof(uint32_t)
           : value->type == HOTSHELF_DECIMAL ? sizeof value->decimal
                                             : sizeof value->integer;
}

static size_t text_size(const hotshelf_value *value)
{
    return value->type == HOTSHELF_BYTES ? value->bytes.size : 0;
}

void parsed_rows_add(struct parsed_rows *rows, struct parsed_row row, const hotshelf_value *values,
                     size_t count)
{
    row.size = 0;
    for (size_t i = 0; i < count; i++)
        row.size += (uint32_t)(1 + head_size(&values[i]) + text_size(&values[i]));
    char *start = g_string_set_size(rows->buffer, sizeof row + row.size)->str;
    char *end = mempcpy(start, &row, sizeof row);
    for (const hotshelf_value *value = values; value < values + count; value++) {
        *end++ = (char)value->type;
        if (value->type == HOTSHELF_BYTES) {
            end = mempcpy(end, &(uint32_t){(uint32_t)value->bytes.size}, sizeof(uint32_t));
            end = mempcpy(end, value->bytes.data, value->bytes.size);
        } else if (value->type != HOTSHELF_NULL) {
            end = mempcpy(end, &value->decimal, head_size(value));
        }
    }
    if (!rows->error && fwrite(start, (size_t)(end - start), 1, rows->file) != 1)
        rows->error = errno;
}

void parsed_rows_rewind(struct parsed_rows *rows)
{
    if (!rows->error && fseeko(rows->file, 0, SEEK_SET) != 0)
        rows->error = errno;
}

bool parsed_rows_next(struct parsed_rows *rows, struct parsed_row *row, hotshelf_value *values,
                      size_t count)
{
    if (rows->error)
        return false;
    if (fread(row, sizeof *row, 1, rows->file) != 1 ||
        fread(g_string_set_size(rows->buffer, row->size)->str, row->size, 1, rows->file) != 1) {
        rows->error = ferror(rows->file) ? errno : 0;
        return false;
    }
    const char *at = rows->buffer->str;
    for (hotshelf_value *value = values; value < values + count; value++) {
        *value = (hotshelf_value){(hotshelf_type)*at++};
        if (value->type == HOTSHELF_BYTES) {
            uint32_t size;
            memcpy(&size, at, sizeof size);
            value->bytes = (hotshelf_bytes){at + sizeof size, size};
        } else if (value->type != HOTSHELF_NULL) {
            memcpy(&value->decimal, at, head_size(value));
        }
        at += head_size(value) + text_size(value);
    }
    return true;
}

void parsed_rows_free(struct parsed_rows *rows)
{
    if (rows->file)
        fclose(rows->file);
    if (rows->buffer)
        g_string_free(rows->buffer, true);
    *rows = (struct parsed_rows){0};
}
