/* A row sets one member's metrics, in one period: in place, or in one that will replace it. */
#include "net/connectors/files/file_columns.h"
#include "net/connectors/files/import.h"
#include "net/toolkit/errors.h"

#include <inttypes.h>

struct board_import {
    struct board_file_columns layout;
    char load[40]; /* the name of a replacement, from when it has begun until it is swapped in */
    uint64_t staged, members;
};

static struct board_file_columns *layout_of(const struct import *import)
{
    return &((struct board_import *)import->own)->layout;
}

static hotshelf_value *add_period(const struct import *import, hotshelf_value *end)
{
    if (import->period) {
        *end++ = typed_word("PERIOD");
        *end++ = typed_word(import->period);
    }
    if (import->amends)
        *end++ = typed_word("AMEND");
    return end;
}

static size_t first_settable(const struct board_file_columns *layout)
{
    size_t column = BOARD_COLUMN_METRICS;
    while (layout->windowed >> column & 1)
        column++;
    return column;
}

static void prepare(struct import *import)
{
    struct board_file_columns *layout = layout_of(import);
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
    hotshelf_value args[5] = {board, typed_word(nobody)};
    import_ask(import, "BOARD.REMOVE", args, (size_t)(add_period(import, args + 2) - args));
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
    const struct board_file_columns *layout = layout_of(import);
    for (size_t i = BOARD_COLUMN_METRICS; i < layout->count; i++)
        if (import_has(import, i) && layout->windowed >> i & 1)
            row_file_fault(&import->file, (int)i,
                           "a metric with a window cannot be set; use --ignore");
    if (!has_metric(import) && !(import->is_exported && layout->windowed))
        row_file_fault(
            &import->file, BOARD_COLUMN_MEMBER, "%s has a value for no metric, such as %s",
            QUOTE(import_text(import, BOARD_COLUMN_MEMBER)), layout->names[first_settable(layout)]);
}

/* A nightly job that has failed must not blank the board. */
static void check_all(struct import *import)
{
    if (import->replaces && import->rows == 0)
        row_file_fault(&import->file, ROW_FILE_NO_COLUMN,
                       "the file has no rows, so --replace would empty the period");
}

static void begin_replacing(struct import *import)
{
    struct board_import *own = import->own;
    g_autofree char *load = g_uuid_string_random();
    g_strlcpy(own->load, load, sizeof own->load);
    hotshelf_value args[5] = {typed_word(import->subject), typed_word(own->load)};
    pipeline_send(&import->pipeline, "BOARD.STAGE.BEGIN", args,
                  (size_t)(add_period(import, args + 2) - args), import->file.line);
}

static void write_row(struct import *import)
{
    struct board_import *own = import->own;
    if (import->replaces && !own->load[0])
        begin_replacing(import);
    if (!has_metric(import))
        return;
    const struct board_file_columns *layout = &own->layout;
    hotshelf_value args[2 * ROW_FILE_COLUMNS_MAX + 2];
    hotshelf_value *end = args;
    *end++ = typed_word(import->subject);
    if (import->replaces) {
        *end++ = typed_word(own->load);
        *end++ = hotshelf_arg_integer((int64_t)++own->staged);
    }
    *end++ = import->values[BOARD_COLUMN_MEMBER];
    if (import_has(import, BOARD_COLUMN_GROUP)) {
        *end++ = typed_word("GROUP");
        *end++ = import->values[BOARD_COLUMN_GROUP];
    }
    end = import->replaces ? end : add_period(import, end);
    *end++ = typed_word("METRICS");
    for (size_t i = BOARD_COLUMN_METRICS; i < layout->count; i++) {
        if (import_has(import, i)) {
            *end++ = typed_word(layout->names[i]);
            *end++ = import->values[i];
        }
    }
    pipeline_send(&import->pipeline, import->replaces ? "BOARD.STAGE" : "BOARD.SET", args,
                  (size_t)(end - args), import->file.line);
}

static void swap(struct import *import)
{
    struct board_import *own = import->own;
    if (!import->replaces || !pipeline_drain(&import->pipeline))
        return;
    hotshelf_value args[] = {typed_word(import->subject), typed_word(own->load),
                             hotshelf_arg_integer((int64_t)own->staged)};
    import->is_committing = true;
    import->pipeline.failed_tag = 0;
    const hotshelf_value *members = import_ask(import, "BOARD.STAGE.SWAP", args, COUNT_OF(args));
    if (members) {
        own->members = (uint64_t)members->integer;
        own->load[0] = 0;
    }
}

/* If the server cannot be reached, it drops the load by itself later. */
static void release(struct import *import)
{
    const struct board_import *own = import->own;
    hotshelf_value args[] = {typed_word(import->subject), typed_word(own->load)};
    if (own->load[0] && import->pipeline.result > 0)
        hotshelf_call(import->pipeline.handle, "BOARD.STAGE.DROP", args, COUNT_OF(args), NULL);
}

static int report(struct import *import)
{
    const struct board_import *own = import->own;
    printf("members %s: %" PRIu64 "%s%s\n", import->replaces ? "swapped in" : "set",
           import->replaces ? own->members : import->replies, import->period ? ", in period " : "",
           import->period ? import->period : "");
    return CLI_OK;
}

const struct importer import_board = {
    .name = "board",
    .subject = "board",
    .own_size = sizeof(struct board_import),
    .prepare = prepare,
    .check_row = check_row,
    .check_all = check_all,
    .write_row = write_row,
    .write_rest = swap,
    .report = report,
    .release = release,
};
