#include "net/connectors/files/import.h"

#include "net/cli/cli.h"
#include "net/connectors/files/cell_text.h"
#include "net/connectors/files/headings.h"

#include <inttypes.h>

#define XXH_INLINE_ALL
#include <xxhash.h>

void import_set_columns(struct import *import, const struct column *columns, size_t count)
{
    memcpy(import->sheet.columns, columns, count * sizeof *columns);
    import->sheet.column_count = count;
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

static bool read_text(struct import *import, int position)
{
    struct sheet_file *sheet = &import->sheet;
    const struct column *column = &sheet->columns[position];
    const struct cell *cell = &sheet->cells[position];
    bool is_name = column->type == COLUMN_NAME;
    size_t most = is_name ? SHM_NAME_MAX : (size_t)column->max;
    const char *suspicion = is_name && !cell->is_literal ? guard_suspicion(cell->text) : NULL;
    uint32_t faults = sheet->faults;
    if (cell->text.size > most || (is_name && cell->text.size == 0))
        sheet_fault(sheet, position, "it has %zu bytes, and may have %d to %zu", cell->text.size,
                    is_name, most);
    else if (suspicion)
        sheet_fault(sheet, position, "%s looks like %s; if it is a name, put ' before it",
                    QUOTE(cell->text), suspicion);
    import->values[position] = words_arg(cell->text);
    return sheet->faults == faults;
}

static bool read_choice(struct import *import, int position)
{
    struct sheet_file *sheet = &import->sheet;
    const char *const *choices = sheet->columns[position].choices;
    for (int64_t i = 0; choices[i]; i++) {
        import->values[position] = hotshelf_arg_integer(i);
        if (is_word(sheet->cells[position].text, choices[i]))
            return true;
    }
    g_autofree char *list = g_strjoinv(", ", (char **)choices);
    sheet_fault(sheet, position, "%s is none of %s; use --map %s:VALUE=NEW",
                QUOTE(sheet->cells[position].text), list, sheet->columns[position].name);
    return false;
}

static bool check_range(struct import *import, int position, hotshelf_decimal number)
{
    struct sheet_file *sheet = &import->sheet;
    const struct column *column = &sheet->columns[position];
    struct bytes text = sheet->cells[position].text;
    if (column->type == COLUMN_INTEGER) {
        import->values[position] = hotshelf_arg_integer(number.units);
        if (!import->spelling.was_rounded && number.units >= column->min &&
            number.units <= column->max)
            return true;
        sheet_fault(sheet, position, "%s is not a whole number from %" PRId64 " to %" PRId64,
                    QUOTE(text), column->min, column->max);
        return false;
    }
    import->values[position] = (hotshelf_value){HOTSHELF_DECIMAL, {.decimal = number }};
    int64_t units;
    bool is_too_fine = import->spelling.was_rounded && !import->rounds;
    if (!is_too_fine && !decimal_units(number, (uint8_t)column->max, &units))
        return true;
    sheet_fault(sheet, position, "%s %s the board's SCALE %" PRId64 "%s", QUOTE(text),
                is_too_fine ? "has more decimals than" : "is too large for", column->max,
                is_too_fine ? "; use --round" : "");
    return false;
}

static bool read_spelled(struct import *import, int position)
{
    const struct cell *cell = &import->sheet.cells[position];
    const struct column *column = &import->sheet.columns[position];
    bool is_time = column->type == COLUMN_TIME;
    hotshelf_decimal number = {0};
    const char *problem =
        is_time
            ? spelling_time(&import->spelling, cell->text.data, column->is_deadline, &number.units)
            : spelling_number(&import->spelling, cell->text.data, cell->is_literal,
                              column->type == COLUMN_DECIMAL ? column->max : 0, &number);
    import->values[position] = hotshelf_arg_integer(number.units);
    if (problem && import->spelling.is_ambiguous && !import->must_decide)
        import->has_ambiguity = true;
    else if (problem && !strpbrk(cell->text.data, "0123456789"))
        sheet_fault(&import->sheet, position, "%s %s; use --map %s:VALUE=NEW", QUOTE(cell->text),
                    problem, column->name);
    else if (problem)
        sheet_fault(&import->sheet, position, "%s %s", QUOTE(cell->text), problem);
    return !problem && (is_time || check_range(import, position, number));
}

static bool read_cell(struct import *import, int position)
{
    const struct column *column = &import->sheet.columns[position];
    import->values[position] = (hotshelf_value){HOTSHELF_NULL};
    if (!import->sheet.cells[position].text.data || column->type == COLUMN_DERIVED) {
        if (column->is_required)
            sheet_fault(&import->sheet, position,
                        import->sheet.present >> position & 1
                            ? "it is empty"
                            : "it is missing; use --rename or --set");
        return !column->is_required;
    }
    return column->type <= COLUMN_TEXT     ? read_text(import, position)
           : column->type == COLUMN_CHOICE ? read_choice(import, position)
                                           : read_spelled(import, position);
}

static bool is_exported(const struct sheet_file *sheet)
{
    bool has_marks = false;
    for (size_t i = 0; i < sheet->column_count; i++) {
        if (sheet->columns[i].marks_export && !sheet->cells[i].text.data)
            return false;
        has_marks |= sheet->columns[i].marks_export;
    }
    return has_marks;
}

static bool read_row(struct import *import)
{
    import->is_exported = is_exported(&import->sheet);
    substitutes_apply(&import->substitutes, &import->sheet);
    import->spelling.trusts_integers = import->is_exported && import->sheet.format == SHEET_JSONL;
    bool is_sound = true;
    for (int i = 0; i < (int)import->sheet.column_count; i++)
        is_sound &= read_cell(import, i);
    return is_sound;
}

/* The first row about some one thing. */
struct sighting {
    XXH128_hash_t key;
    uint64_t rest, line;
};

static guint hash_sighting(const void *sighting)
{
    return (guint)((const struct sighting *)sighting)->key.low64;
}

static gboolean are_one_thing(const void *a, const void *b)
{
    return XXH128_isEqual(((const struct sighting *)a)->key, ((const struct sighting *)b)->key);
}

static struct sighting sight(const struct import *import)
{
    struct sighting sighting = {.line = import->sheet.line};
    for (size_t i = 0; i < import->sheet.column_count; i++) {
        const hotshelf_value *value = &import->values[i];
        int64_t number[] = {value->type, value->integer,
                            value->type == HOTSHELF_DECIMAL ? value->decimal.scale : 0};
        struct bytes bytes = value->type == HOTSHELF_BYTES
                                 ? words_bytes(value)
                                 : (struct bytes){(const char *)number, sizeof number};
        if (!import->sheet.columns[i].is_key) {
            sighting.rest = XXH3_64bits_withSeed(bytes.data, bytes.size, sighting.rest);
            continue;
        }
        XXH128_hash_t both[] = {sighting.key, XXH3_128bits(bytes.data, bytes.size)};
        sighting.key = XXH3_128bits(both, sizeof both);
    }
    return sighting;
}

/* A row that repeats an earlier one is passed over. One that contradicts it is a fault. */
static bool is_first(struct import *import)
{
    if (!import->sheet.columns[0].is_key)
        return true;
    struct sighting sighting = sight(import);
    const struct sighting *first = g_hash_table_lookup(import->seen, &sighting);
    if (!first)
        return g_hash_table_add(import->seen, g_memdup2(&sighting, sizeof sighting));
    if (first->rest != sighting.rest)
        sheet_fault(&import->sheet, 0, "%s is on line %" PRIu64 " too, with other values",
                    QUOTE(import_text(import, 0)), first->line);
    return first->line == sighting.line;
}

struct pass {
    struct import *import;
    const char *doing;
    void (*visit)(struct import *import);
};

static bool pass_row(void *context)
{
    const struct pass *pass = context;
    struct import *import = pass->import;
    progress_show(&import->progress, pass->doing, import->sheet.offset, import->sheet.text.size);
    if (read_row(import) && is_first(import)) {
        import->rows++;
        if (pass->visit)
            pass->visit(import);
    }
    return import->pipeline.result == 0;
}

void import_walk(struct import *import, const char *doing, void (*visit)(struct import *import))
{
    import->rows = 0;
    sheet_walk(&import->sheet, pass_row, &(struct pass){import, doing, visit});
}

static bool is_going_well(const struct import *import)
{
    return import->sheet.faults == 0 && import->pipeline.result == 0;
}

static void give_notices(const struct import *import)
{
    const struct sheet_file *sheet = &import->sheet;
    if (is_going_well(import) && sheet->header_line > 1)
        cli_error(CLI_OK, "the header is on line %" PRIu64 "; what is above it is passed over",
                  sheet->header_line);
    g_autofree char *list = headings_list(sheet);
    for (guint i = 0; i < sheet->passed_over->len; i++)
        cli_error(CLI_OK, "column %s is passed over, as it is none of %s",
                  QUOTE(bytes_of(sheet->passed_over->pdata[i])), list);
    for (size_t i = 0; i < sheet->column_count; i++)
        if (import->substitutes.kept_nulls >> i & 1)
            cli_error(CLI_OK,
                      "in column %s, \\N and NULL are text; --map %s:NULL= would make NULL empty",
                      sheet->columns[i].name, sheet->columns[i].name);
}

static void check(struct import *import)
{
    struct sheet_file *sheet = &import->sheet;
    import->importer->prepare(import);
    if (is_going_well(import)) {
        headings_check_renames(sheet);
        substitutes_prepare(&import->substitutes, sheet);
    }
    if (!is_going_well(import) || !sheet_open(sheet))
        return;
    import->spelling.point_is_usual = sheet->format == SHEET_JSONL || sheet->separator == ',';
    import_walk(import, "checking", import->importer->check_row);
    if (is_going_well(import))
        headings_check_renames(sheet);
    import->must_decide = true;
    if (import->has_ambiguity && is_going_well(import)) /* by what the other values have shown */
        import_walk(import, "checking", import->importer->check_row);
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
    import->sheet.line = pipeline->failed_tag;
    sheet_fault(&import->sheet, SHEET_NO_COLUMN, "%s", pipeline->message);
    if (import->replies == 0 && pipeline->result > 0)
        return cli_error(CLI_FAILED, "nothing was written");
    return cli_error(pipeline->result > 0 ? CLI_FAILED : CLI_UNUSABLE,
                     "part of the file may be written; it is safe to run the same import again");
}

static int conclude(struct import *import)
{
    if (import->pipeline.result)
        return cli_error(import->pipeline.result > 0 ? CLI_FAILED : CLI_UNUSABLE,
                         "%s; nothing was written", import->pipeline.message);
    if (import->sheet.faults)
        return cli_error(CLI_FAILED, "%snothing was written",
                         import->sheet.faults >= SHEET_FAULTS_MAX ? "there may be more faults; "
                                                                  : "");
    if (!import->checks_only)
        return write_all(import);
    printf("rows checked: %" PRIu64 "; nothing was written\n", import->rows);
    return CLI_OK;
}

int import_run(struct import *import)
{
    import->own = g_malloc0(import->importer->own_size);
    import->seen = g_hash_table_new_full(hash_sighting, are_one_thing, g_free, NULL);
    check(import);
    int status = conclude(import);
    if (import->importer->release)
        import->importer->release(import);
    g_hash_table_unref(import->seen);
    g_free(import->own);
    return status;
}
