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
    size_t size = strcspn(start, "\r\n");
    size += start[size] == '\r';
    size += start[size] == '\n';
    file->offset += size;
    return (struct bytes){start, size};
}

static void read_contents(struct row_file *file)
{
    FILE *input = strcmp(file->path, "-") == 0 ? stdin : fopen(file->path, "rb");
    GString *contents = g_string_new("");
    char piece[64 * KIB];
    for (size_t size; input && contents->len <= ROW_FILE_BYTES_MAX &&
                      (size = fread(piece, 1, sizeof piece, input)) > 0;)
        g_string_append_len(contents, piece, (gssize)size);
    if (!input || ferror(input))
        row_file_fault(file, ROW_FILE_NO_COLUMN, "%s", strerror(errno));
    else if (contents->len > ROW_FILE_BYTES_MAX)
        row_file_fault(file, ROW_FILE_NO_COLUMN, "a file may have 1 GiB; split it");
    if (input)
        fclose(input);
    file->text = (struct bytes){contents->str, contents->len};
    file->contents = g_string_free(contents, FALSE);
}

static void convert(struct row_file *file)
{
    g_autoptr(GError) error = NULL;
    gsize size = 0;
    char *converted = g_convert(file->text.data, (gssize)file->text.size, "UTF-8", file->encoding,
                                NULL, &size, &error);
    if (!converted) {
        row_file_fault(file, ROW_FILE_NO_COLUMN, "it cannot be read as %s: %s",
                       QUOTE(bytes_of(file->encoding)),
                       error->code == G_CONVERT_ERROR_NO_CONVERSION ? "there is no such encoding"
                                                                    : error->message);
        return;
    }
    g_free(file->contents);
    file->contents = converted;
    file->text = (struct bytes){converted, size};
}

static void validate(struct row_file *file)
{
    const char *end;
    if (g_utf8_validate_len(file->text.data, file->text.size, &end))
        return;
    file->line = 1;
    for (const char *at = file->text.data; at < end; at++)
        file->line += *at == '\n' || (*at == '\r' && at[1] != '\n');
    row_file_fault(file, ROW_FILE_NO_COLUMN,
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
    if (!file->faults && file->encoding)
        convert(file);
    if (!file->faults)
        validate(file);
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
    g_free(file->contents);
    g_ptr_array_unref(file->renames);
    g_ptr_array_unref(file->ignored);
    g_ptr_array_unref(file->passed_over);
}

void row_file_walk(struct row_file *file, row_file_visitor *visit, void *context)
{
    (file->format == ROW_FILE_CSV ? row_file_csv_walk : row_file_jsonl_walk)(file, visit, context);
    file->line = 0;
}
