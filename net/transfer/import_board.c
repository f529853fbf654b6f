/* A row sets one member's metrics, in one period. */
#include "net/cli/cli.h"
#include "net/transfer/import.h"
#include "net/transfer/layouts.h"

#include <inttypes.h>

static void prepare(struct import *import)
{
    struct board_layout *layout = import->own;
    hotshelf_value board = typed_word(import->subject);
    const hotshelf_value *info = IMPORT_ASK(import, "BOARD.INFO", board);
    if (!info)
        return;
    layout_board(layout, info);
    import_set_columns(import, layout->columns, layout->count);
    if (!import->period && layout->period[0])
        import->period = layout->period; /* so that midnight cannot split the file */
    /* Removing nobody changes nothing, but is refused wherever a write would be. */
    g_autofree char *nobody = g_uuid_string_random();
    hotshelf_value args[] = {board, typed_word(nobody), typed_word("PERIOD"),
                             typed_word(import->period ? import->period : "")};
    import_ask(import, "BOARD.REMOVE", args, import->period ? 4 : 2);
}

static void check_row(struct import *import)
{
    const struct board_layout *layout = import->own;
    bool has_metric = false;
    for (size_t i = LAYOUT_METRICS; i < layout->count; i++) {
        has_metric |= import_has(import, i);
        if (import_has(import, i) && layout->windowed >> i & 1)
            sheet_fault(&import->sheet, (int)i,
                        "a metric with a window cannot be set; use --ignore");
    }
    if (!has_metric)
        sheet_fault(&import->sheet, LAYOUT_MEMBER, "%s has a value for no metric, such as %s",
                    QUOTE(import_text(import, LAYOUT_MEMBER)), layout->names[LAYOUT_METRICS]);
}

static void write_row(struct import *import)
{
    const struct board_layout *layout = import->own;
    hotshelf_value args[2 * SHEET_COLUMNS_MAX];
    hotshelf_value *end = args;
    *end++ = typed_word(import->subject);
    *end++ = import->values[LAYOUT_MEMBER];
    if (import_has(import, LAYOUT_GROUP)) {
        *end++ = typed_word("GROUP");
        *end++ = import->values[LAYOUT_GROUP];
    }
    if (import->period) {
        *end++ = typed_word("PERIOD");
        *end++ = typed_word(import->period);
    }
    *end++ = typed_word("METRICS");
    for (size_t i = LAYOUT_METRICS; i < layout->count; i++) {
        if (import_has(import, i)) {
            *end++ = typed_word(layout->names[i]);
            *end++ = import->values[i];
        }
    }
    pipeline_send(&import->pipeline, "BOARD.SET", args, (size_t)(end - args), import->sheet.line);
}

static int report(struct import *import)
{
    printf("members set: %" PRIu64 "%s%s\n", import->replies, import->period ? ", in period " : "",
           import->period ? import->period : "");
    return CLI_OK;
}

const struct importer import_board = {"board",         "board",   sizeof(struct board_layout),
                                      prepare,         check_row, .write_row = write_row,
                                      .report = report};
