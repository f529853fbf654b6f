#include "net/connectors/files/row_file.h"

#include "engine/values/status.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>

#define BYTE_ORDER_MARK "\xef\xbb\xbf"

const char *const row_file_format_words[] = {"csv", "jsonl", NULL};

enum row_file_format row_file_format_of(enum row_file_format given, const char *path)
{
    if (given != ROW_FILE_BY_NAME)
        return given;
    return path && g_regex_match_simple("\\.(jsonl?|ndjson)$", path, G_REGEX_CASELESS, 0)
               ? ROW_FILE_JSONL
               : ROW_FILE_CSV;
}

void row_file_fault(struct row_file *file, int column, const char *format, ...)
{
    if (++file->faults > ROW_FILE_FAULTS_MAX)
        return;
    g_autoptr(GString) text = g_string_new(strcmp(file->path, "-") ? file->path : "the input");
    if (file->line > 0)
        g_string_append_printf(text, ", line %" PRIu64, file->line);
    if (column >= 0 && file->places[column])
        g_string_append_printf(text, ", column %zu (%s)", file->places[column],
                               file->columns[column].name);
    else if (column >= 0)
        g_string_append_printf(text, ", column %s", file->columns[column].name);
    g_string_append(text, ": ");
    va_list arguments;
    va_start(arguments, format);
    g_string_append_vprintf(text, format, arguments);
    va_end(arguments);
    fprintf(file->errors, "hotshelf: %s\n", text->str);
}

struct bytes row_file_next_line(struct row_file *file)
{
    const char *start = file->text.data + file->offset;
    spool_pass(&file->spool, start);
    size_t size = strcspn(start, "\r\n");
    size += start[size] == '\r';
    size += start[size] == '\n';
    file->offset += size;
    return (struct bytes){start, size};
}

static void read_contents(struct row_file *file)
{
    FILE *input = strcmp(file->path, "-") == 0 ? stdin : fopen(file->path, "rb");
    g_autofree char *problem =
        input ? spool_fill(&file->spool, input, file->encoding,
                           file->is_large ? ROW_FILE_LARGE_BYTES_MAX : ROW_FILE_BYTES_MAX,
                           !file->is_large)
              : g_strdup(strerror(errno));
    if (input)
        fclose(input);
    file->text = file->spool.text;
    if (problem)
        row_file_fault(file, ROW_FILE_NO_COLUMN, "%s", problem);
    else if ((file->line = spool_find_invalid(&file->spool)))
        row_file_fault(
            file, ROW_FILE_NO_COLUMN,
            "this is not UTF-8 text; save it as CSV UTF-8, or give its --encoding, such as "
            "GB18030, UTF-16 or WINDOWS-1252");
}

struct row_file row_file_new(void)
{
    return (struct row_file){.format = ROW_FILE_BY_NAME,
                             .renames = g_ptr_array_new(),
                             .ignored = g_ptr_array_new(),
                             .errors = stderr,
                             .passed_over = g_ptr_array_new_with_free_func(g_free)};
}

bool row_file_open(struct row_file *file)
{
    file->format = row_file_format_of(file->format, file->path);
    read_contents(file);
    if (file->faults)
        return false;
    if (g_str_has_prefix(file->text.data, BYTE_ORDER_MARK))
        file->text = (struct bytes){file->text.data + strlen(BYTE_ORDER_MARK),
                                    file->text.size - strlen(BYTE_ORDER_MARK)};
    if (file->format == ROW_FILE_CSV)
        row_file_csv_find_header(file);
    return file->faults == 0;
}

void row_file_close(struct row_file *file)
{
    spool_free(&file->spool);
    g_ptr_array_unref(file->renames);
    g_ptr_array_unref(file->ignored);
    g_ptr_array_unref(file->passed_over);
}

void row_file_walk(struct row_file *file, row_file_visitor *visit, void *context)
{
    (file->format == ROW_FILE_CSV ? row_file_csv_walk : row_file_jsonl_walk)(file, visit, context);
    file->line = 0;
}
