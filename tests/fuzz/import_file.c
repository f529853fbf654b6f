/*
 * The input is a byte that picks the format, a line with a --map or a --set, and a file to import.
 */
#include "engine/values/tzdata.h"
#include "fuzz/fuzz.h"
#include "net/connectors/files/cell_overrides.h"
#include "net/connectors/files/cell_parser.h"
#include "net/connectors/files/cell_text.h"

#include <sys/mman.h>
#include <unistd.h>

#define DECIMALS 4

static const struct file_column columns[] = {
    {"user", COLUMN_NAME, .is_required = true},
    {"data", COLUMN_TEXT},
    {"state", COLUMN_CHOICE},
    {"amount", COLUMN_DECIMAL},
    {"due", COLUMN_TIME},
    {"rank", COLUMN_DERIVED},
};

struct fuzzed_import {
    struct row_file file;
    struct cell_overrides overrides;
    struct cell_parser parser;
};

/* What an export makes of any text reads back as that text. */
static void check_text(struct bytes text, bool is_name)
{
    g_autoptr(GString) cell = g_string_new("");
    cell_text_escape(cell, text, is_name);
    size_t size = cell->len;
    INVARIANT(cell_text_unescape(cell->str, &size) != ESCAPE_BROKEN);
    INVARIANT(bytes_equal((struct bytes){cell->str, size}, text));
}

/* Rounding moves a number by half a unit at most. */
static void check_number(struct cell_parser *parser, const struct file_cell *cell)
{
    hotshelf_decimal rounded;
    hotshelf_decimal exact;
    if (cell_parser_number(parser, cell->text.data, cell->is_literal, DECIMALS, &rounded))
        return;
    bool was_rounded = parser->was_rounded;
    INVARIANT(rounded.scale <= DECIMALS);
    if (cell_parser_number(parser, cell->text.data, cell->is_literal, 12, &exact) ||
        parser->was_rounded)
        return;
    int128 error = (int128)rounded.units * powers_of_ten[12 - rounded.scale] -
                   (int128)exact.units * powers_of_ten[12 - exact.scale];
    INVARIANT((error != 0) == was_rounded && 2 * ABS(error) <= powers_of_ten[12 - DECIMALS]);
}

static void check_time(struct cell_parser *parser, const char *text)
{
    int64_t start_ms;
    int64_t end_ms;
    if (!cell_parser_time(parser, text, false, &start_ms) &&
        !cell_parser_time(parser, text, true, &end_ms))
        INVARIANT(0 <= start_ms && start_ms <= end_ms &&
                  end_ms <= MIN(start_ms + 2 * DAY_MS, TIME_MAX_MS));
}

static bool check_row(void *context)
{
    struct fuzzed_import *import = context;
    cell_overrides_apply(&import->overrides, &import->file);
    for (size_t i = 0; i < COUNT_OF(columns); i++) {
        const struct file_cell *cell = &import->file.cells[i];
        if (cell->text.data && columns[i].type <= COLUMN_TEXT)
            check_text(cell->text, columns[i].type == COLUMN_NAME);
        else if (cell->text.data && columns[i].type == COLUMN_DECIMAL)
            check_number(&import->parser, cell);
        else if (cell->text.data && columns[i].type == COLUMN_TIME)
            check_time(&import->parser, cell->text.data);
    }
    return true;
}

static void take_option(struct fuzzed_import *import, char *option)
{
    if (g_utf8_validate(option, -1, NULL) && strchr(option, '='))
        g_ptr_array_add(g_pattern_match_simple("*:*=*", option) ? import->overrides.maps
                                                                : import->overrides.constants,
                        option);
    cell_overrides_prepare(&import->overrides, &import->file);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static struct zones zones = {.load = tzdata_load};
    struct bytes input = {(const char *)data, size};
    struct fuzzed_import import = {row_file_new(),
                                   cell_overrides_new(),
                                   {.zone = zones_find(&zones, BYTES("America/Sao_Paulo"))}};
    struct row_file *file = &import.file;
    file->format = fuzz_take(&input, 1) % 2 ? ROW_FILE_JSONL : ROW_FILE_CSV;
    const char *line_end = input.size > 0 ? memchr(input.data, '\n', input.size) : NULL;
    size_t skipped = line_end ? (size_t)(line_end - input.data) + 1 : 0;
    g_autofree char *option = g_strndup(line_end ? input.data : "", skipped - (skipped > 0));

    int fd = memfd_create("sheet", 0);
    INVARIANT(write(fd, input.data + skipped, input.size - skipped) ==
              (ssize_t)(input.size - skipped));
    g_autofree char *path = g_strdup_printf("/proc/self/fd/%d", fd);
    char *faults = NULL;
    size_t faults_size;
    file->path = path;
    file->errors = open_memstream(&faults, &faults_size);
    memcpy(file->columns, columns, sizeof columns);
    file->column_count = COUNT_OF(columns);
    take_option(&import, option);
    if (row_file_open(file))
        row_file_walk(file, check_row, &import);
    fclose(file->errors);
    INVARIANT((faults_size > 0) == (file->faults > 0) &&
              g_utf8_validate_len(faults, faults_size, NULL));

    free(faults);
    close(fd);
    cell_overrides_free(&import.overrides);
    row_file_close(file);
    return 0;
}
