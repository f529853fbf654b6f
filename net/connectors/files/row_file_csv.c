#include "engine/values/status.h"
#include "net/connectors/files/cell_text.h"
#include "net/connectors/files/headings.h"

#include <csv.h>
#include <inttypes.h>

#define TITLE_LINES_MAX 100
#define NEEDS_QUOTES "a value with the separator in it needs quotes"

static void add_field(void *text, size_t size, void *fields)
{
    if (((GPtrArray *)fields)->len <= SHEET_HEADINGS_MAX)
        g_ptr_array_add(fields, g_strndup(size > 0 ? text : "", size));
}

static char *trim_in_place(char *text)
{
    struct bytes trimmed = guard_trim(bytes_of(text));
    text[trimmed.data - text + (ptrdiff_t)trimmed.size] = 0;
    return (char *)trimmed.data;
}

/* How well a line would do as the header. */
struct candidate {
    uint64_t line;
    size_t offset;
    char separator;
    uint32_t columns; /* a bit for each that it has */
};

static uint32_t columns_in(const struct sheet_file *sheet, struct bytes line, char separator)
{
    g_autoptr(GPtrArray) fields = g_ptr_array_new_with_free_func(g_free);
    struct csv_parser parser;
    csv_init(&parser, 0);
    csv_set_delim(&parser, (unsigned char)separator);
    csv_parse(&parser, line.data, MIN(line.size, 64 * KIB), add_field, NULL, fields);
    csv_fini(&parser, add_field, NULL, fields);
    csv_free(&parser);
    uint32_t columns = 0;
    for (guint i = 0; i < fields->len; i++) {
        int column = headings_find(sheet, trim_in_place(fields->pdata[i]));
        columns |= column >= 0 ? 1U << column : 0;
    }
    return columns;
}

static int first_missing(const struct sheet_file *sheet, uint32_t columns)
{
    for (int i = 0; i < (int)sheet->column_count; i++)
        if (sheet->columns[i].is_required && !((columns | sheet->constant) >> i & 1))
            return i;
    return SHEET_NO_COLUMN;
}

/* The first line that has what is needed, or else the nearest. A title may name one column. */
static struct candidate find_best(struct sheet_file *sheet)
{
    struct candidate best = {0};
    for (uint64_t line = 1; line <= TITLE_LINES_MAX && sheet->offset < sheet->text.size; line++) {
        size_t offset = sheet->offset;
        struct bytes text = sheet_next_line(sheet);
        for (const char *separator = ",;\t|"; *separator; separator++) {
            uint32_t columns = columns_in(sheet, text, *separator);
            if (__builtin_popcount(columns) > __builtin_popcount(best.columns))
                best = (struct candidate){line, offset, *separator, columns};
        }
        if (__builtin_popcount(best.columns) > 1 && first_missing(sheet, best.columns) < 0)
            break;
    }
    return best;
}

void sheet_csv_find_header(struct sheet_file *sheet)
{
    struct candidate best = find_best(sheet);
    g_autofree char *list = headings_list(sheet);
    struct bytes all = guard_trim(sheet->text);
    int missing = first_missing(sheet, best.columns);
    sheet->line = best.line;
    if (all.size == 0)
        sheet_fault(sheet, SHEET_NO_COLUMN, "it is empty");
    else if (all.data[0] == '{' && missing >= 0)
        sheet_fault(sheet, SHEET_NO_COLUMN, "it is not CSV; for JSON Lines, give --format jsonl");
    else if (best.line == 0)
        sheet_fault(sheet, SHEET_NO_COLUMN,
                    "it has no header with the columns %s; add one, or use --rename", list);
    else if (missing >= 0)
        sheet_fault(sheet, SHEET_NO_COLUMN,
                    "the header has no column %s; use --rename HEADING=%s or --set %s=VALUE",
                    sheet->columns[missing].name, sheet->columns[missing].name,
                    sheet->columns[missing].name);
    sheet->header_line = best.line;
    sheet->header_offset = best.offset;
    sheet->separator = best.separator;
}

struct walk {
    struct sheet_file *sheet;
    sheet_visitor *visit;
    void *context;
    GPtrArray *fields, *header;
    int columns[SHEET_HEADINGS_MAX + 1]; /* by field */
    bool is_in_row, has_stopped;
    bool has_fitting_row;
    uint64_t overlong_line; /* of the first row that fills the header's width and has more fields */
};

/* A first column with no heading is taken to number the rows, as data frames write it. */
static void pass_over_extras(struct walk *walk)
{
    struct sheet_file *sheet = walk->sheet;
    for (guint i = 0; i < walk->header->len; i++) {
        g_autofree char *copy = g_strdup(walk->header->pdata[i]);
        const char *heading = trim_in_place(copy);
        if (walk->columns[i] != SHEET_NO_COLUMN || (!*heading && i > 0))
            continue;
        headings_pass_over(sheet, heading, headings_resembled(sheet, heading) & ~sheet->present);
        walk->columns[i] = SHEET_IGNORED;
    }
}

static void take_header(struct walk *walk)
{
    struct sheet_file *sheet = walk->sheet;
    walk->header = walk->fields;
    walk->fields = g_ptr_array_new_with_free_func(g_free);
    memset(sheet->places, 0, sizeof sheet->places);
    for (guint i = 0; i < walk->header->len; i++) {
        g_autofree char *copy = g_strdup(walk->header->pdata[i]);
        int column = walk->columns[i] = headings_find(sheet, trim_in_place(copy));
        if (column >= 0 && sheet->places[column]) {
            sheet_fault(sheet, column, "column %u is the same again", i + 1);
        } else if (column >= 0) {
            sheet->places[column] = i + 1;
            headings_take(sheet, column);
        }
    }
    pass_over_extras(walk);
    walk->has_stopped = sheet->faults > 0;
}

static struct cell cell_of(struct sheet_file *sheet, int column, char *field)
{
    enum column_type type = sheet->columns[column].type;
    char *text = type == COLUMN_TEXT ? field : trim_in_place(field);
    size_t size = strlen(text);
    if (size == 0)
        return (struct cell){0};
    enum guard_state guard = type <= COLUMN_TEXT ? guard_remove(text, &size) : GUARD_ABSENT;
    if (guard == GUARD_BROKEN)
        sheet_fault(sheet, column, "it " GUARD_NOT_BASE64);
    if (guard != GUARD_ABSENT)
        return (struct cell){{text, size}, true};
    /* ="007" is how a file makes a spreadsheet keep the zeros. */
    if (size > 3 && g_str_has_prefix(text, "=\"") && strchr(text + 2, '"') == text + size - 1) {
        text[size - 1] = 0;
        return (struct cell){{text + 2, size - 3}};
    }
    return (struct cell){{text, size}};
}

/* A header that comes again, as in files that were joined, counts as blank. */
static bool has_data(const struct walk *walk)
{
    bool is_blank = true;
    bool is_header = walk->fields->len == walk->header->len;
    for (guint i = 0; i < walk->fields->len; i++) {
        struct bytes text = guard_trim(bytes_of(walk->fields->pdata[i]));
        is_blank &= text.size == 0;
        is_header = is_header && bytes_equal(text, guard_trim(bytes_of(walk->header->pdata[i])));
    }
    return !is_blank && !is_header;
}

/* A separator may end every row. At the end of only some, it may follow a value that was split. */
static bool check_width(struct walk *walk)
{
    struct sheet_file *sheet = walk->sheet;
    guint width = walk->header->len;
    if (walk->fields->len <= width)
        walk->has_fitting_row = true;
    else if (!walk->overlong_line && guard_trim(bytes_of(walk->fields->pdata[width - 1])).size > 0)
        walk->overlong_line = sheet->line;
    if (!walk->has_fitting_row || !walk->overlong_line)
        return true;
    sheet->line = walk->overlong_line;
    sheet_fault(sheet, SHEET_NO_COLUMN,
                "it has more columns than the header and other rows; " NEEDS_QUOTES);
    return false;
}

static void take_row(struct walk *walk)
{
    struct sheet_file *sheet = walk->sheet;
    uint32_t faults = sheet->faults;
    memset(sheet->cells, 0, sizeof sheet->cells);
    for (guint i = 0; i < walk->fields->len; i++) {
        char *field = walk->fields->pdata[i];
        int column = i < walk->header->len ? walk->columns[i] : SHEET_NO_COLUMN;
        if (column >= 0) {
            sheet->cells[column] = cell_of(sheet, column, field);
        } else if (column == SHEET_NO_COLUMN && *trim_in_place(field)) {
            sheet_fault(sheet, SHEET_NO_COLUMN, "column %u has %s, but no heading; %s", i + 1,
                        QUOTE(bytes_of(field)),
                        i < walk->header->len ? "give it one, or use --ignore ''" : NEEDS_QUOTES);
            return;
        }
    }
    if (sheet->faults == faults)
        walk->has_stopped = !check_width(walk) || !walk->visit(walk->context);
}

static void on_field(void *text, size_t size, void *context)
{
    add_field(text, size, ((struct walk *)context)->fields);
}

static void on_row_end(int ending, void *context)
{
    (void)ending;
    struct walk *walk = context;
    if (walk->fields->len > SHEET_HEADINGS_MAX) {
        sheet_fault(walk->sheet, SHEET_NO_COLUMN, "a row may have %d columns", SHEET_HEADINGS_MAX);
        walk->has_stopped = true;
    } else if (!walk->header) {
        take_header(walk);
    } else if (!walk->has_stopped && has_data(walk)) {
        take_row(walk);
    }
    g_ptr_array_set_size(walk->fields, 0);
    walk->is_in_row = false;
}

/* libcsv is given a line at a time, so that each row is known by the line that it starts on. */
static const char *parse_lines(struct walk *walk, struct csv_parser *parser)
{
    struct sheet_file *sheet = walk->sheet;
    size_t row_offset = sheet->offset = sheet->header_offset;
    for (uint64_t line = sheet->header_line; sheet->offset < sheet->text.size; line++) {
        if (!walk->is_in_row) {
            sheet->line = line;
            row_offset = sheet->offset;
        }
        walk->is_in_row = true;
        struct bytes text = sheet_next_line(sheet);
        if (sheet->offset - row_offset > SHEET_ROW_MAX)
            return "runs past the 1 MiB that a row may have; is a quote not closed?";
        if (csv_parse(parser, text.data, text.size, on_field, on_row_end, walk) < text.size)
            return "has a stray quote; put the whole value in quotes, and double those within it";
        if (walk->has_stopped || sheet->faults >= SHEET_FAULTS_MAX)
            return NULL;
    }
    return csv_fini(parser, on_field, on_row_end, walk) ? "has a quote that is never closed" : NULL;
}

void sheet_csv_walk(struct sheet_file *sheet, sheet_visitor *visit, void *context)
{
    struct walk walk = {sheet, visit, context, g_ptr_array_new_with_free_func(g_free)};
    struct csv_parser parser;
    csv_init(&parser, CSV_STRICT | CSV_STRICT_FINI | CSV_REPALL_NL);
    csv_set_delim(&parser, (unsigned char)sheet->separator);
    csv_set_blk_size(&parser, 64 * KIB);
    const char *problem = parse_lines(&walk, &parser);
    if (problem)
        sheet_fault(sheet, SHEET_NO_COLUMN, "column %u %s", walk.fields->len + 1, problem);
    csv_free(&parser);
    g_ptr_array_unref(walk.fields);
    if (walk.header)
        g_ptr_array_unref(walk.header);
}
