/* Finds a CSV file's header and separator, and walks its rows. */
#include "engine/values/status.h"
#include "net/connectors/files/cell_text.h"
#include "net/connectors/files/headings.h"

#include <csv.h>
#include <inttypes.h>

#define TITLE_LINES_MAX 100
#define NEEDS_QUOTES "a value with the separator in it needs quotes"

static void add_field(void *text, size_t size, void *fields)
{
    if (((GPtrArray *)fields)->len <= ROW_FILE_HEADINGS_MAX)
        g_ptr_array_add(fields, g_strndup(size > 0 ? text : "", size));
}

static char *trim_in_place(char *text)
{
    struct bytes trimmed = cell_text_trim(bytes_of(text));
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

static uint32_t columns_in(const struct row_file *file, struct bytes line, char separator)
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
        int column = headings_find(file, trim_in_place(fields->pdata[i]));
        columns |= column >= 0 ? 1U << column : 0;
    }
    return columns;
}

static int first_missing(const struct row_file *file, uint32_t columns)
{
    for (int i = 0; i < (int)file->column_count; i++)
        if (file->columns[i].is_required && !((columns | file->constant) >> i & 1))
            return i;
    return ROW_FILE_NO_COLUMN;
}

/*
 * Returns the first line with all required columns, or else the one with most columns. A line that
 * names only one may be a title, so the search goes on.
 */
static struct candidate find_best(struct row_file *file)
{
    struct candidate best = {0};
    for (uint64_t line = 1; line <= TITLE_LINES_MAX && file->offset < file->text.size; line++) {
        size_t offset = file->offset;
        struct bytes text = row_file_next_line(file);
        for (const char *separator = ",;\t|"; *separator; separator++) {
            uint32_t columns = columns_in(file, text, *separator);
            if (__builtin_popcount(columns) > __builtin_popcount(best.columns))
                best = (struct candidate){line, offset, *separator, columns};
        }
        if (__builtin_popcount(best.columns) > 1 && first_missing(file, best.columns) < 0)
            break;
    }
    return best;
}

void row_file_csv_find_header(struct row_file *file)
{
    struct candidate best = find_best(file);
    g_autofree char *list = headings_list(file);
    struct bytes all = cell_text_trim(file->text);
    int missing = first_missing(file, best.columns);
    file->line = best.line;
    if (all.size == 0)
        row_file_fault(file, ROW_FILE_NO_COLUMN, "it is empty");
    else if (all.data[0] == '{' && missing >= 0)
        row_file_fault(file, ROW_FILE_NO_COLUMN,
                       "it is not CSV; for JSON Lines, give --format jsonl");
    else if (best.line == 0)
        row_file_fault(file, ROW_FILE_NO_COLUMN,
                       "it has no header with the columns %s; add one, or use --rename", list);
    else if (missing >= 0)
        row_file_fault(file, ROW_FILE_NO_COLUMN,
                       "the header has no column %s; use --rename HEADING=%s or --set %s=VALUE",
                       file->columns[missing].name, file->columns[missing].name,
                       file->columns[missing].name);
    file->header_line = best.line;
    file->header_offset = best.offset;
    file->separator = best.separator;
}

struct csv_walk {
    struct row_file *file;
    row_file_visitor *visit;
    void *context;
    GPtrArray *fields, *header;
    int columns[ROW_FILE_HEADINGS_MAX + 1]; /* by field */
    bool is_in_row, has_stopped;
    bool has_fitting_row;
    uint64_t overlong_line; /* of the first row that fills the header's width and has more fields */
};

/* A first column with no heading is taken to number the rows, as data frames write it. */
static void pass_over_extras(struct csv_walk *walk)
{
    struct row_file *file = walk->file;
    for (guint i = 0; i < walk->header->len; i++) {
        g_autofree char *copy = g_strdup(walk->header->pdata[i]);
        const char *heading = trim_in_place(copy);
        if (walk->columns[i] != ROW_FILE_NO_COLUMN || (!*heading && i > 0))
            continue;
        headings_pass_over(file, heading, headings_resembled(file, heading) & ~file->present);
        walk->columns[i] = ROW_FILE_IGNORED;
    }
}

static void take_header(struct csv_walk *walk)
{
    struct row_file *file = walk->file;
    walk->header = walk->fields;
    walk->fields = g_ptr_array_new_with_free_func(g_free);
    memset(file->places, 0, sizeof file->places);
    for (guint i = 0; i < walk->header->len; i++) {
        g_autofree char *copy = g_strdup(walk->header->pdata[i]);
        int column = walk->columns[i] = headings_find(file, trim_in_place(copy));
        if (column >= 0 && file->places[column]) {
            row_file_fault(file, column, "column %u is the same again", i + 1);
        } else if (column >= 0) {
            file->places[column] = i + 1;
            headings_take(file, column);
        }
    }
    pass_over_extras(walk);
    walk->has_stopped = file->faults > 0;
}

static struct file_cell cell_of(struct row_file *file, int column, char *field)
{
    enum column_type type = file->columns[column].type;
    char *text = type == COLUMN_TEXT ? field : trim_in_place(field);
    size_t size = strlen(text);
    if (size == 0)
        return (struct file_cell){0};
    enum cell_escape escape = type <= COLUMN_TEXT ? cell_text_unescape(text, &size) : ESCAPE_ABSENT;
    if (escape == ESCAPE_BROKEN)
        row_file_fault(file, column, "it " CELL_TEXT_NOT_BASE64);
    if (escape != ESCAPE_ABSENT)
        return (struct file_cell){{text, size}, true};
    /* ="007" is how a file makes a spreadsheet keep the zeros. */
    if (size > 3 && g_str_has_prefix(text, "=\"") && strchr(text + 2, '"') == text + size - 1) {
        text[size - 1] = 0;
        return (struct file_cell){{text + 2, size - 3}};
    }
    return (struct file_cell){{text, size}};
}

/* A header that comes again, as in files that were joined, counts as blank. */
static bool has_data(const struct csv_walk *walk)
{
    bool is_blank = true;
    bool is_header = walk->fields->len == walk->header->len;
    for (guint i = 0; i < walk->fields->len && (is_blank || is_header); i++) {
        struct bytes text = cell_text_trim(bytes_of(walk->fields->pdata[i]));
        is_blank &= text.size == 0;
        is_header =
            is_header && bytes_equal(text, cell_text_trim(bytes_of(walk->header->pdata[i])));
    }
    return !is_blank && !is_header;
}

/*
 * Extra empty fields are fine if every row has them. If only some do, a value with an unquoted
 * separator has probably been split.
 */
static bool check_width(struct csv_walk *walk)
{
    struct row_file *file = walk->file;
    guint width = walk->header->len;
    if (walk->fields->len <= width)
        walk->has_fitting_row = true;
    else if (!walk->overlong_line &&
             cell_text_trim(bytes_of(walk->fields->pdata[width - 1])).size > 0)
        walk->overlong_line = file->line;
    if (!walk->has_fitting_row || !walk->overlong_line)
        return true;
    file->line = walk->overlong_line;
    row_file_fault(file, ROW_FILE_NO_COLUMN,
                   "it has more columns than the header and other rows; " NEEDS_QUOTES);
    return false;
}

static void take_row(struct csv_walk *walk)
{
    struct row_file *file = walk->file;
    uint32_t faults = file->faults;
    memset(file->cells, 0, sizeof file->cells);
    for (guint i = 0; i < walk->fields->len; i++) {
        char *field = walk->fields->pdata[i];
        int column = i < walk->header->len ? walk->columns[i] : ROW_FILE_NO_COLUMN;
        if (column >= 0) {
            file->cells[column] = cell_of(file, column, field);
        } else if (column == ROW_FILE_NO_COLUMN && *trim_in_place(field)) {
            row_file_fault(file, ROW_FILE_NO_COLUMN, "column %u has %s, but no heading; %s", i + 1,
                           QUOTE(bytes_of(field)),
                           i < walk->header->len ? "give it one, or use --ignore ''"
                                                 : NEEDS_QUOTES);
            return;
        }
    }
    if (file->faults == faults)
        walk->has_stopped = !check_width(walk) || !walk->visit(walk->context);
}

static void on_field(void *text, size_t size, void *context)
{
    add_field(text, size, ((struct csv_walk *)context)->fields);
}

static void on_row_end(int ending, void *context)
{
    (void)ending;
    struct csv_walk *walk = context;
    if (walk->fields->len > ROW_FILE_HEADINGS_MAX) {
        row_file_fault(walk->file, ROW_FILE_NO_COLUMN, "a row may have %d columns",
                       ROW_FILE_HEADINGS_MAX);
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
static const char *parse_lines(struct csv_walk *walk, struct csv_parser *parser)
{
    struct row_file *file = walk->file;
    size_t row_offset = file->offset = file->header_offset;
    for (uint64_t line = file->header_line; file->offset < file->text.size; line++) {
        if (!walk->is_in_row) {
            file->line = line;
            row_offset = file->offset;
        }
        walk->is_in_row = true;
        struct bytes text = row_file_next_line(file);
        if (file->offset - row_offset > ROW_FILE_ROW_MAX)
            return "runs past the 1 MiB that a row may have; is a quote not closed?";
        if (csv_parse(parser, text.data, text.size, on_field, on_row_end, walk) < text.size)
            return "has a stray quote; put the whole value in quotes, and double those within it";
        if (walk->has_stopped || file->faults >= ROW_FILE_FAULTS_MAX)
            return NULL;
    }
    return csv_fini(parser, on_field, on_row_end, walk) ? "has a quote that is never closed" : NULL;
}

void row_file_csv_walk(struct row_file *file, row_file_visitor *visit, void *context)
{
    struct csv_walk walk = {file, visit, context, g_ptr_array_new_with_free_func(g_free)};
    struct csv_parser parser;
    csv_init(&parser, CSV_STRICT | CSV_STRICT_FINI | CSV_REPALL_NL);
    csv_set_delim(&parser, (unsigned char)file->separator);
    csv_set_blk_size(&parser, 64 * KIB);
    const char *problem = parse_lines(&walk, &parser);
    if (problem)
        row_file_fault(file, ROW_FILE_NO_COLUMN, "column %u %s", walk.fields->len + 1, problem);
    csv_free(&parser);
    g_ptr_array_unref(walk.fields);
    if (walk.header)
        g_ptr_array_unref(walk.header);
}
