#include "net/connectors/files/row_file.h"

#include "engine/values/status.h"
#include "net/toolkit/errors.h"

#include <errno.h>
#include <inttypes.h>
#include <signal.h>
#include <stdio.h>
#include <sys/wait.h>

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
    g_autoptr(GString) text = g_string_new(file->query               ? "the query"
                                           : strcmp(file->path, "-") ? file->path
                                                                     : "the input");
    if (file->line > 0)
        g_string_append_printf(text, ", %s %" PRIu64, file->query ? "row" : "line", file->line);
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

/* Rows that were cut short must not pass for all, so the program's exit status counts. */
static void run_query(struct row_file *file)
{
    g_autoptr(GError) error = NULL;
    GPid child;
    int output;
    if (!g_spawn_async_with_pipes(NULL, file->query, file->query_environment,
                                  G_SPAWN_DO_NOT_REAP_CHILD, NULL, NULL, &child, NULL, &output,
                                  NULL, &error)) {
        row_file_fault(file, ROW_FILE_NO_COLUMN, "%s", error->message);
        return;
    }
    FILE *input = fdopen(output, "rb");
    g_autofree char *problem =
        spool_fill(&file->spool, input, NULL, ROW_FILE_LARGE_BYTES_MAX, false);
    fclose(input);
    file->text = file->spool.text;
    int status = 0;
    if (problem)
        kill(child, SIGKILL);
    bool has_ended_well = waitpid(child, &status, 0) == child && status == 0;
    file->is_unreachable = WIFEXITED(status) && WEXITSTATUS(status) == CLI_UNUSABLE;
    if (problem || !has_ended_well)
        row_file_fault(file, ROW_FILE_NO_COLUMN, "%s",
                       problem ? problem : "it did not run to its end");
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
    (file->query ? run_query : read_contents)(file);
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
    g_strfreev(file->query);
    g_strfreev(file->query_environment);
    g_ptr_array_unref(file->renames);
    g_ptr_array_unref(file->ignored);
    g_ptr_array_unref(file->passed_over);
}

void row_file_walk(struct row_file *file, row_file_visitor *visit, void *context)
{
    (file->format == ROW_FILE_CSV ? row_file_csv_walk : row_file_jsonl_walk)(file, visit, context);
    file->line = 0;
}
