#include "net/connectors/files/row_writer.h"

#include "net/connectors/files/cell_text.h"
#include "net/toolkit/decoded.h"
#include "net/toolkit/json.h"

#include <csv.h>
#include <inttypes.h>

#define ROW_END "\r\n"

void row_writer_begin(struct row_writer *out, const struct file_column *columns, size_t count)
{
    out->columns = columns;
    out->column_count = count;
    if (out->format != ROW_FILE_CSV)
        return;
    if (out->marks_byte_order)
        fputs("\xef\xbb\xbf", out->file);
    for (size_t i = 0; i < count; i++)
        fprintf(out->file, "%s%s", columns[i].name, i + 1 < count ? "," : ROW_END);
}

static void put_cell(FILE *file, const hotshelf_value *value, enum column_type type)
{
    if (value->type == HOTSHELF_INTEGER && type == COLUMN_TIME) {
        fputs(decoded_time(value->integer).text, file);
    } else if (value->type == HOTSHELF_INTEGER) {
        fprintf(file, "%" PRId64, value->integer);
    } else if (value->type == HOTSHELF_DECIMAL) {
        fputs(decimal_text(value->decimal).text, file);
    } else if (value->type == HOTSHELF_BYTES) {
        g_autoptr(GString) cell = g_string_new("");
        cell_text_escape(cell, decoded_bytes(value), type == COLUMN_NAME);
        csv_fwrite(file, cell->str, cell->len);
    }
}

static void put_object(struct row_writer *out, const hotshelf_value *values)
{
    json_object *object = json_object_new_object();
    for (size_t i = 0; i < out->column_count; i++)
        json_object_object_add(object, out->columns[i].name, json_of_value(&values[i]));
    fprintf(out->file, "%s\n", json_line(object));
    json_object_put(object);
}

void row_writer_put(struct row_writer *out, const hotshelf_value *values)
{
    out->count++;
    if (out->format == ROW_FILE_JSONL) {
        put_object(out, values);
        return;
    }
    for (size_t i = 0; i < out->column_count; i++) {
        put_cell(out->file, &values[i], out->columns[i].type);
        fputs(i + 1 < out->column_count ? "," : ROW_END, out->file);
    }
}

void row_writer_put_map(struct row_writer *out, const hotshelf_value *map)
{
    hotshelf_value values[ROW_FILE_COLUMNS_MAX];
    for (size_t i = 0; i < out->column_count; i++) {
        const hotshelf_value *value = hotshelf_field(map, out->columns[i].name);
        values[i] = value ? *value : (hotshelf_value){HOTSHELF_NULL};
    }
    row_writer_put(out, values);
}
