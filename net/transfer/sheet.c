#include "net/transfer/sheet.h"

#include "engine/status.h"
#include "net/transfer/guard.h"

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
    fprintf(stderr, "hotshelf: %s\n", text->str);
}

/* What headings are compared by: letter case, spaces, hyphens and underscores do not count. */
static char *loosen(const char *heading)
{
    char *loose = g_utf8_casefold(heading, -1);
    char *end = loose;
    for (const char *at = loose, *next; *at; at = next) {
        next = g_utf8_next_char(at);
        struct bytes letter = guard_trim((struct bytes){at, (size_t)(next - at)});
        if (*at != '-' && *at != '_')
            end = (char *)memmove(end, letter.data, letter.size) + letter.size;
    }
    *end = 0;
    return loose;
}

static bool are_alike(const char *heading, const char *name, const char *suffix)
{
    g_autofree char *longer = g_strconcat(name, suffix, NULL);
    g_autofree char *valid = g_utf8_make_valid(longer, -1);
    g_autofree char *a = loosen(heading);
    g_autofree char *b = loosen(valid);
    return strcmp(a, b) == 0;
}

/* None if two are as like it as each other. */
static int find_alike(const struct sheet_file *sheet, const char *heading, const char *suffix)
{
    int found = SHEET_NO_COLUMN;
    for (int i = 0, count = 0; i < (int)sheet->column_count; i++)
        if (are_alike(heading, sheet->columns[i].name, suffix))
            found = count++ == 0 ? i : SHEET_NO_COLUMN;
    return found;
}

int sheet_find_column(const struct sheet_file *sheet, const char *heading)
{
    for (guint i = 0; i < sheet->ignored->len; i++)
        if (are_alike(heading, sheet->ignored->pdata[i], ""))
            return SHEET_IGNORED;
    const char *name = heading;
    for (guint i = 0; i < sheet->renames->len; i++) {
        const char *rename = sheet->renames->pdata[i];
        const char *equals = strrchr(rename, '=');
        g_autofree char *from = g_strndup(rename, (size_t)(equals - rename));
        name = are_alike(heading, from, "") ? equals + 1 : name;
    }
    for (int i = 0; i < (int)sheet->column_count; i++)
        if (strcmp(name, sheet->columns[i].name) == 0)
            return i;
    int found = find_alike(sheet, name, "");
    if (found >= 0)
        return found;
    found = find_alike(sheet, name, "id");
    return found >= 0 && sheet->columns[found].type == COLUMN_NAME ? found : SHEET_NO_COLUMN;
}

char *sheet_list_columns(const struct sheet_file *sheet)
{
    GString *list = g_string_new("");
    for (size_t i = 0; i < sheet->column_count; i++)
        if (sheet->columns[i].type != COLUMN_DERIVED)
            g_string_append_printf(list, "%s%s", list->len ? ", " : "", sheet->columns[i].name);
    return g_string_free(list, FALSE);
}

void sheet_refuse_heading(struct sheet_file *sheet, const char *heading)
{
    g_autofree char *list = sheet_list_columns(sheet);
    sheet_fault(sheet, SHEET_NO_COLUMN, "column %s is none of %s; use --rename or --ignore",
                QUOTE(bytes_of(heading)), list);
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
}

void sheet_walk(struct sheet_file *sheet, sheet_visitor *visit, void *context)
{
    (sheet->format == SHEET_CSV ? sheet_csv_walk : sheet_jsonl_walk)(sheet, visit, context);
    sheet->line = 0;
}
