/* A row sets one member's metrics, in one period. */
#include "net/connectors/files/file_columns.h"
#include "net/connectors/files/import.h"
#include "net/toolkit/errors.h"

#include <inttypes.h>

static size_t first_settable(const struct board_file_columns *layout)
{
    size_t column = BOARD_COLUMN_METRICS;
    while (layout->windowed >> column & 1)
        column++;
    return column;
}

static void prepare(struct import *import)
{
    struct board_file_columns *layout = import->own;
    hotshelf_value board = typed_word(import->subject);
    const hotshelf_value *info = IMPORT_ASK(import, "BOARD.INFO", board);
    if (!info)
        return;
    file_columns_of_board(layout, info);
    import_set_columns(import, layout->columns, layout->count);
    if (first_settable(layout) == layout->count) {
        row_file_fault(&import->file, ROW_FILE_NO_COLUMN,
                       "every metric of board %s has a window, and so cannot be set",
                       QUOTE(bytes_of(import->subject)));
        return;
    }
    if (!import->period && layout->period[0])
        import->period = layout->period; /* so that midnight cannot split the file */
    /* Tests that writes are allowed: removing an absent member changes nothing. */
    g_autofree char *nobody = g_uuid_string_random();
    hotshelf_value args[] = {board, typed_word(nobody), typed_word("PERIOD"),
                             typed_word(import->period ? import->period : "")};
    import_ask(import, "BOARD.REMOVE", args, import->period ? 4 : 2);
}

static bool has_metric(const struct import *import)
{
    for (size_t i = BOARD_COLUMN_METRICS; i < import->file.column_count; i++)
        if (import_has(import, i))
            return true;
    return false;
}

/* An exported member may have had values only in windows, and is then left out. */
static void check_row(struct import *import)
{
    const struct board_file_columns *layout = import->own;
    for (size_t i = BOARD_COLUMN_METRICS; i < layout->count; i++)
        if (import_has(import, i) && layout->windowed >> i & 1)
            row_file_fault(&import->file, (int)i,
                           "a metric with a window cannot be set; use --ignore");
    if (!has_metric(import) && !(import->is_exported && layout->windowed))
        row_file_fault(
            &import->file, BOARD_COLUMN_MEMBER, "%s has a value for no metric, such as %s",
            QUOTE(import_text(import, BOARD_COLUMN_MEMBER)), layout->names[first_settable(layout)]);
}

static void write_row(struct import *import)
{
    if (!has_metric(import))
        return;
    const struct board_file_columns *layout = import->own;
    hotshelf_value args[2 * ROW_FILE_COLUMNS_MAX];
    hotshelf_value *end = args;
    *end++ = typed_word(import->subject);
    *end++ = import->values[BOARD_COLUMN_MEMBER];
    if (import_has(import, BOARD_COLUMN_GROUP)) {
        *end++ = typed_word("GROUP");
        *end++ = import->values[BOARD_COLUMN_GROUP];
    }
    if (import->period) {
        *end++ = typed_word("PERIOD");
        *end++ = typed_word(import->period);
    }
    *end++ = typed_word("METRICS");
    for (size_t i = BOARD_COLUMN_METRICS; i < layout->count; i++) {
        if (import_has(import, i)) {
            *end++ = typed_word(layout->names[i]);
            *end++ = import->values[i];
        }
    }
    pipeline_send(&import->pipeline, "BOARD.SET", args, (size_t)(end - args), import->file.line);
}

static int report(struct import *import)
{
    printf("members set: %" PRIu64 "%s%s\n", import->replies, import->period ? ", in period " : "",
           import->period ? import->period : "");
    return CLI_OK;
}

const struct importer import_board = {"board",         "board",   sizeof(struct board_file_columns),
                                      prepare,         check_row, .write_row = write_row,
                                      .report = report};
