#include "net/connectors/files/import.h"

#include "net/connectors/files/cell_text.h"
#include "net/connectors/files/headings.h"
#include "net/toolkit/decoded.h"
#include "net/toolkit/errors.h"

#include <inttypes.h>

#define XXH_INLINE_ALL
#include <xxhash.h>

#define ROWS_PER_CLOCK_READ 16

void import_set_columns(struct import *import, const struct file_column *columns, size_t count)
{
    memcpy(import->file.columns, columns, count * sizeof *columns);
    import->file.column_count = count;
}

const hotshelf_value *import_ask(struct import *import, const char *command,
                                 const hotshelf_value *args, size_t count)
{
    struct pipeline *pipeline = &import->pipeline;
    if (pipeline->result)
        return NULL;
    const hotshelf_value *reply;
    pipeline->result = hotshelf_call(pipeline->handle, command, args, count, &reply);
    g_strlcpy(pipeline->message, hotshelf_message(pipeline->handle), sizeof pipeline->message);
    return pipeline->result ? NULL : reply;
}

int64_t import_ask_time(struct import *import)
{
    int64_t seconds = 0;
    const hotshelf_value *time = import_ask(import, "TIME", NULL, 0);
    if (time)
        parse_integer(decoded_bytes(&time->list.items[0]), &seconds);
    return seconds * SECOND_MS;
}

static bool read_text(struct import *import, int position)
{
    struct row_file *file = &import->file;
    const struct file_column *column = &file->columns[position];
    const struct file_cell *cell = &file->cells[position];
    bool is_name = column->type == COLUMN_NAME;
    size_t most = is_name ? SHM_NAME_MAX : (size_t)column->max;
    const char *artefact = is_name && !cell->is_literal ? cell_text_artefact(cell->text) : NULL;
    uint32_t faults = file->faults;
    if (cell->text.size > most || (is_name && cell->text.size == 0))
        row_file_fault(file, position, "it has %zu bytes, and may have %d to %zu", cell->text.size,
                       is_name, most);
    else if (artefact)
        row_file_fault(file, position, "%s looks like %s; if it is a name, put ' before it",
                       QUOTE(cell->text), artefact);
    import->values[position] = words_arg(cell->text);
    return file->faults == faults;
}

static bool read_choice(struct import *import, int position)
{
    struct row_file *file = &import->file;
    const char *const *choices = file->columns[position].choices;
    for (int64_t i = 0; choices[i]; i++) {
        import->values[position] = hotshelf_arg_integer(i);
        if (is_word(file->cells[position].text, choices[i]))
            return true;
    }
    g_autofree char *list = g_strjoinv(", ", (char **)choices);
    row_file_fault(file, position, "%s is none of %s; use --map %s:VALUE=NEW",
                   QUOTE(file->cells[position].text), list, file->columns[position].name);
    return false;
}

static bool read_duration(struct import *import, int position)
{
    struct row_file *file = &import->file;
    int64_t duration_ms = 0;
    bool is_sound = parse_duration(file->cells[position].text, &duration_ms);
    import->values[position] = hotshelf_arg_integer(duration_ms);
    if (!is_sound)
        row_file_fault(file, position, "%s is not a duration with its unit, such as 90m, 24h or 7d",
                       QUOTE(file->cells[position].text));
    return is_sound;
}

static bool check_range(struct import *import, int position, hotshelf_decimal number)
{
    struct row_file *file = &import->file;
    const struct file_column *column = &file->columns[position];
    struct bytes text = file->cells[position].text;
    if (column->is_exact && import->parser.had_fraction) {
        row_file_fault(file, position,
                       "%s must be in whole digits: money in minor units, such as 550 for 5.50, "
                       "and an id in full",
                       QUOTE(text));
        return false;
    }
    if (column->type == COLUMN_INTEGER) {
        import->values[position] = hotshelf_arg_integer(number.units);
        if (!import->parser.was_rounded && number.units >= column->min &&
            number.units <= column->max)
            return true;
        row_file_fault(file, position, "%s is not a whole number from %" PRId64 " to %" PRId64,
                       QUOTE(text), column->min, column->max);
        return false;
    }
    import->values[position] = (hotshelf_value){HOTSHELF_DECIMAL, {.decimal = number }};
    int64_t units;
    bool is_too_fine = import->parser.was_rounded && !import->rounds;
    if (!is_too_fine && !decimal_units(number, (uint8_t)column->max, &units))
        return true;
    if (column->is_percent)
        row_file_fault(file, position, "%s is not a percentage with up to %" PRId64 " decimals",
                       QUOTE(text), column->max);
    else
        row_file_fault(file, position, "%s %s the board's SCALE %" PRId64 "%s", QUOTE(text),
                       is_too_fine ? "has more decimals than" : "is too large for", column->max,
                       is_too_fine ? "; use --round" : "");
    return false;
}

static bool read_number_or_time(struct import *import, int position)
{
    const struct file_cell *cell = &import->file.cells[position];
    const struct file_column *column = &import->file.columns[position];
    bool is_time = column->type == COLUMN_TIME;
    hotshelf_decimal number = {0};
    g_autofree char *bare =
        column->is_percent && g_str_has_suffix(cell->text.data, "%")
            ? g_strndup(cell->text.data,
                        cell_text_trim((struct bytes){cell->text.data, cell->text.size - 1}).size)
            : NULL;
    const char *problem =
        is_time
            ? cell_parser_time(&import->parser, cell->text.data, column->is_deadline, &number.units)
            : cell_parser_number(&import->parser, bare ? bare : cell->text.data, cell->is_literal,
                                 column->type == COLUMN_DECIMAL ? column->max : 0, &number);
    import->values[position] = hotshelf_arg_integer(number.units);
    if (problem && import->parser.is_ambiguous && !import->must_decide)
        import->has_ambiguity = true;
    else if (problem && !strpbrk(cell->text.data, "0123456789"))
        row_file_fault(&import->file, position, "%s %s; use --map %s:VALUE=NEW", QUOTE(cell->text),
                       problem, column->name);
    else if (problem)
        row_file_fault(&import->file, position, "%s %s", QUOTE(cell->text), problem);
    return !problem && (is_time || check_range(import, position, number));
}

static bool read_cell(struct import *import, int position)
{
    const struct file_column *column = &import->file.columns[position];
    import->values[position] = (hotshelf_value){HOTSHELF_NULL};
    if (!import->file.cells[position].text.data || column->type == COLUMN_DERIVED) {
        if (column->is_required)
            row_file_fault(&import->file, position,
                           import->file.present >> position & 1
                               ? "it is empty"
                               : "it is missing; use --rename or --set");
        return !column->is_required;
    }
    return column->type <= COLUMN_TEXT       ? read_text(import, position)
           : column->type == COLUMN_CHOICE   ? read_choice(import, position)
           : column->type == COLUMN_DURATION ? read_duration(import, position)
                                             : read_number_or_time(import, position);
}

static bool is_exported(const struct row_file *file)
{
    bool has_marks = false;
    for (size_t i = 0; i < file->column_count; i++) {
        if (file->columns[i].marks_export && !file->cells[i].text.data)
            return false;
        has_marks |= file->columns[i].marks_export;
    }
    return has_marks;
}

static bool read_row(struct import *import)
{
    import->is_exported = is_exported(&import->file);
    cell_overrides_apply(&import->overrides, &import->file);
    import->parser.trusts_integers = import->is_exported && import->file.format == ROW_FILE_JSONL;
    bool is_sound = true;
    for (int i = 0; i < (int)import->file.column_count; i++)
        is_sound &= read_cell(import, i);
    return is_sound;
}

struct row_digest import_digest(const struct import *import, uint32_t key, uint32_t rest)
{
    XXH128_hash_t keys[2] = {{key}};
    uint64_t others = 0;
    for (uint32_t columns = key | rest; columns; columns &= columns - 1) {
        int i = __builtin_ctz(columns);
        const hotshelf_value *value = &import->values[i];
        int64_t number[] = {value->type, value->integer,
                            value->type == HOTSHELF_DECIMAL ? value->decimal.scale : 0};
        struct bytes bytes = value->type == HOTSHELF_BYTES
                                 ? decoded_bytes(value)
                                 : (struct bytes){(const char *)number, sizeof number};
        if (!(key >> i & 1)) {
            others = XXH3_64bits_withSeed(bytes.data, bytes.size, others);
            continue;
        }
        keys[1] = XXH3_128bits(bytes.data, bytes.size);
        keys[0] = XXH3_128bits(keys, sizeof keys);
    }
    return (struct row_digest){{keys[0].low64, keys[0].high64}, others, import->file.line};
}

static struct row_digest digest_row(const struct import *import)
{
    uint32_t key = 0;
    for (size_t i = 0; i < import->file.column_count; i++)
        key |= (uint32_t)import->file.columns[i].is_key << i;
    return import_digest(import, key, (1U << import->file.column_count) - 1);
}

/* A row that repeats an earlier one is passed over. One that contradicts it is a fault. */
static bool is_first(struct import *import)
{
    if (!import->file.columns[0].is_key)
        return true;
    gpointer line = GSIZE_TO_POINTER(import->file.line); // NOLINT(performance-no-int-to-ptr)
    if (!import->seen)
        return !g_hash_table_contains(import->repeats, line);
    struct row_digest digest = digest_row(import);
    const struct row_digest *first = g_hash_table_lookup(import->seen, &digest);
    if (!first)
        return g_hash_table_add(import->seen, g_memdup2(&digest, sizeof digest));
    if (first->rest != digest.rest)
        row_file_fault(&import->file, 0, "%s is on line %" PRIu64 " too, with other values",
                       QUOTE(import_text(import, 0)), first->line);
    if (first->line != digest.line)
        g_hash_table_add(import->repeats, line);
    return first->line == digest.line;
}

struct import_pass {
    struct import *import;
    const char *doing;
    void (*visit)(struct import *import);
};

static void show_progress(struct import *import, const char *doing, uint64_t offset)
{
    if (import->rows % ROWS_PER_CLOCK_READ == 0)
        progress_show(&import->progress, doing, offset, import->file.text.size);
}

static bool pass_row(void *context)
{
    const struct import_pass *pass = context;
    struct import *import = pass->import;
    show_progress(import, pass->doing, import->file.offset);
    if (read_row(import) && is_first(import)) {
        import->rows++;
        if (import->file.is_large)
            parsed_rows_add(
                &import->parsed,
                (struct parsed_row){import->file.line, import->file.offset, import->is_exported},
                import->values, import->file.column_count);
        if (pass->visit)
            pass->visit(import);
    }
    return import->pipeline.result == 0;
}

static void parse_rows(struct import *import, const char *doing,
                       void (*visit)(struct import *import))
{
    import->rows = 0;
    if (import->file.is_large)
        parsed_rows_begin(&import->parsed);
    row_file_walk(&import->file, pass_row, &(struct import_pass){import, doing, visit});
    if (!import->file.is_large)
        return;
    parsed_rows_rewind(&import->parsed);
    import->file.line = 0;
    if (import->parsed.error)
        row_file_fault(&import->file, ROW_FILE_NO_COLUMN, "there is no room to check it in %s: %s",
                       g_get_tmp_dir(), strerror(import->parsed.error));
}

static void replay_rows(struct import *import, const char *doing,
                        void (*visit)(struct import *import))
{
    struct pipeline *pipeline = &import->pipeline;
    import->rows = 0;
    parsed_rows_rewind(&import->parsed);
    for (struct parsed_row row;
         pipeline->result == 0 &&
         parsed_rows_next(&import->parsed, &row, import->values, import->file.column_count);) {
        show_progress(import, doing, row.offset);
        import->rows++;
        import->file.line = row.line;
        import->is_exported = row.is_exported;
        visit(import);
    }
    if (import->parsed.error && pipeline_drain(pipeline)) {
        pipeline->result = -import->parsed.error;
        snprintf(pipeline->message, sizeof pipeline->message, "its copy in %s cannot be read: %s",
                 g_get_tmp_dir(), strerror(import->parsed.error));
    }
}

void import_walk(struct import *import, const char *doing, void (*visit)(struct import *import))
{
    (import->file.is_large ? replay_rows : parse_rows)(import, doing, visit);
}

static bool is_going_well(const struct import *import)
{
    return import->file.faults == 0 && import->pipeline.result == 0;
}

static void give_notices(const struct import *import)
{
    const struct row_file *file = &import->file;
    if (is_going_well(import) && file->header_line > 1)
        cli_error(CLI_OK, "the header is on line %" PRIu64 "; what is above it is passed over",
                  file->header_line);
    g_autofree char *list = headings_list(file);
    for (guint i = 0; i < file->passed_over->len; i++)
        cli_error(CLI_OK, "column %s is passed over, as it is none of %s",
                  QUOTE(bytes_of(file->passed_over->pdata[i])), list);
    for (size_t i = 0; i < file->column_count; i++)
        if (import->overrides.kept_nulls >> i & 1)
            cli_error(CLI_OK,
                      "in column %s, \\N and NULL are text; --map %s:NULL= would make NULL empty",
                      file->columns[i].name, file->columns[i].name);
}

static void check(struct import *import)
{
    struct row_file *file = &import->file;
    import->importer->prepare(import);
    if (is_going_well(import)) {
        headings_check_renames(file);
        cell_overrides_prepare(&import->overrides, file);
    }
    if (!is_going_well(import) || !row_file_open(file))
        return;
    import->parser.point_is_usual = file->format == ROW_FILE_JSONL || file->separator == ',';
    parse_rows(import, "checking", import->importer->check_row);
    if (is_going_well(import))
        headings_check_renames(file);
    import->must_decide = true;
    if (import->has_ambiguity && is_going_well(import)) /* the first walk may have settled it */
        parse_rows(import, "checking", import->importer->check_row);
    if (is_going_well(import) && import->importer->check_all)
        import->importer->check_all(import);
    progress_clear(&import->progress);
    give_notices(import);
}

static int take_reply(struct pipeline *pipeline, const hotshelf_value *reply, uint64_t line)
{
    struct import *import = OWNER_OF(pipeline, struct import, pipeline);
    int status = pipeline_refusal(pipeline, reply, line);
    import->replies += status == 0;
    if (status == 0 && import->importer->take)
        import->importer->take(import, reply, line);
    return status;
}

static int write_all(struct import *import)
{
    struct pipeline *pipeline = &import->pipeline;
    pipeline->take = take_reply;
    if (import->importer->write_row)
        import_walk(import, "writing", import->importer->write_row);
    if (import->importer->write_rest)
        import->importer->write_rest(import);
    pipeline_drain(pipeline);
    progress_clear(&import->progress);
    if (pipeline->result == 0)
        return import->importer->report(import);
    import->file.line = pipeline->failed_tag;
    row_file_fault(&import->file, ROW_FILE_NO_COLUMN, "%s", pipeline->message);
    int status = pipeline->result > 0 ? CLI_FAILED : CLI_UNUSABLE;
    bool is_refused = pipeline->result > 0 && pipeline->result != HOTSHELF_INCOMPLETE;
    if (import->replaces ? !import->is_committing || is_refused
                         : import->replies == 0 && is_refused)
        return cli_error(status, "nothing was written");
    return cli_error(status,
                     "%s of the file may be written; it is safe to run the same import again",
                     import->replaces ? "all or none" : "part");
}

static int conclude(struct import *import)
{
    if (import->pipeline.result)
        return cli_error(import->pipeline.result > 0 ? CLI_FAILED : CLI_UNUSABLE,
                         "%s; nothing was written", import->pipeline.message);
    if (import->file.faults)
        return cli_error(
            import->file.is_unreachable ? CLI_UNUSABLE : CLI_FAILED, "%snothing was written",
            import->file.faults >= ROW_FILE_FAULTS_MAX ? "there may be more faults; " : "");
    if (!import->checks_only)
        return write_all(import);
    printf("rows checked: %" PRIu64 "; nothing was written\n", import->rows);
    return CLI_OK;
}

int import_run(struct import *import)
{
    import->own = g_malloc0(import->importer->own_size);
    import->seen = row_digests_new_set(g_free);
    import->repeats = g_hash_table_new(NULL, NULL);
    import->parser.steady_days = import->steady_days;
    check(import);
    g_hash_table_unref(g_steal_pointer(&import->seen));
    int status = conclude(import);
    if (import->importer->release)
        import->importer->release(import);
    parsed_rows_free(&import->parsed);
    g_hash_table_unref(import->repeats);
    g_free(import->own);
    return status;
}
