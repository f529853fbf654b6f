#include "net/connectors/files/row_file.h"

#include "engine/values/status.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>

#define BYTE_ORDER_MARK "\xef\xbb\xbf"

const char *const sheet_format_words[] = {"csv", "jsonl", NULL};

enum sheet_format sheet_format_of(enum sheet_format given, const char *path)
{
    if (given != SHEET_BY_NAME)
        return given;
    return path && g_regex_match_simple("\\.(jsonl?|ndjson)$", path, G_REGEX_CASELESS, 0)
               ? SHEET_JSONL
               : SHEET_CSV;
}

void sheet_fault(struct sheet_file *sheet, int column, const char *format, ...)
{
    if (++sheet->faults > SHEET_FAULTS_MAX)
        return;
    g_autoptr(GString) text = g_string_new(strcmp(sheet->path, "-") ? sheet->path : "the input");
    if (sheet->line > 0)
        g_string_append_printf(text, ", line %" PRIu64, sheet->line);
    if (column >= 0 && sheet->places[column])
        g_string_append_printf(text, ", column %zu (%s)", sheet->places[column],
                               sheet->columns[column].name);
    else if (column >= 0)
        g_string_append_printf(text, ", column %s", sheet->columns[column].name);
    g_string_append(text, ": ");
    va_list arguments;
    va_start(arguments, format);
    g_string_append_vprintf(text, format, arguments);
    va_end(arguments);
    fprintf(sheet->errors, "hotshelf: %s\n", text->str);
}

struct bytes sheet_next_line(struct sheet_file *sheet)
{
    const char *start = sheet->text.data + sheet->offset;
    size_t size = strcspn(start, "\r\n");
    size += start[size] == '\r';
    size += start[size] == '\n';
    sheet->offset += size;
    return (struct bytes){start, size};
}

static void read_contents(struct sheet_file *sheet)
{
    FILE *file = strcmp(sheet->path, "-") == 0 ? stdin : fopen(sheet->path, "rb");
    GString *contents = g_string_new("");
    char piece[64 * KIB];
    for (size_t size; file && contents->len <= SHEET_FILE_MAX &&
                      (size = fread(piece, 1, sizeof piece, file)) > 0;)
        g_string_append_len(contents, piece, (gssize)size);
    if (!file || ferror(file))
        sheet_fault(sheet, SHEET_NO_COLUMN, "%s", strerror(errno));
    else if (contents->len > SHEET_FILE_MAX)
        sheet_fault(sheet, SHEET_NO_COLUMN, "a file may have 1 GiB; split it");
    if (file)
        fclose(file);
    sheet->text = (struct bytes){contents->str, contents->len};
    sheet->contents = g_string_free(contents, FALSE);
}

static void convert(struct sheet_file *sheet)
{
    g_autoptr(GError) error = NULL;
    gsize size = 0;
    char *converted = g_convert(sheet->text.data, (gssize)sheet->text.size, "UTF-8",
                                sheet->encoding, NULL, &size, &error);
    if (!converted) {
        sheet_fault(sheet, SHEET_NO_COLUMN, "it cannot be read as %s: %s",
                    QUOTE(bytes_of(sheet->encoding)),
                    error->code == G_CONVERT_ERROR_NO_CONVERSION ? "there is no such encoding"
                                                                 : error->message);
        return;
    }
    g_free(sheet->contents);
    sheet->contents = converted;
    sheet->text = (struct bytes){converted, size};
}

static void validate(struct sheet_file *sheet)
{
    const char *end;
    if (g_utf8_validate_len(sheet->text.data, sheet->text.size, &end))
        return;
    sheet->line = 1;
    for (const char *at = sheet->text.data; at < end; at++)
        sheet->line += *at == '\n' || (*at == '\r' && at[1] != '\n');
    sheet_fault(sheet, SHEET_NO_COLUMN,
                "this is not UTF-8 text; save it as CSV UTF-8, or give its --encoding, such as "
                "GB18030, UTF-16 or WINDOWS-1252");
}

struct sheet_file sheet_new(void)
{
    return (struct sheet_file){.format = SHEET_BY_NAME,
                               .renames = g_ptr_array_new(),
                               .ignored = g_ptr_array_new(),
                               .errors = stderr,
                               .passed_over = g_ptr_array_new_with_free_func(g_free)};
}

bool sheet_open(struct sheet_file *sheet)
{
    sheet->format = sheet_format_of(sheet->format, sheet->path);
    read_contents(sheet);
    if (!sheet->faults && sheet->encoding)
        convert(sheet);
    if (!sheet->faults)
        validate(sheet);
    if (sheet->faults)
        return false;
    if (g_str_has_prefix(sheet->text.data, BYTE_ORDER_MARK))
        sheet->text = (struct bytes){sheet->text.data + strlen(BYTE_ORDER_MARK),
                                     sheet->text.size - strlen(BYTE_ORDER_MARK)};
    if (sheet->format == SHEET_CSV)
        sheet_csv_find_header(sheet);
    return sheet->faults == 0;
}

void sheet_close(struct sheet_file *sheet)
{
    g_free(sheet->contents);
    g_ptr_array_unref(sheet->renames);
    g_ptr_array_unref(sheet->ignored);
    g_ptr_array_unref(sheet->passed_over);
}

void sheet_walk(struct sheet_file *sheet, sheet_visitor *visit, void *context)
{
    (sheet->format == SHEET_CSV ? sheet_csv_walk : sheet_jsonl_walk)(sheet, visit, context);
    sheet->line = 0;
}
