/* A row is one todo, which is stored unless it exists. */
#include "engine/domains/todo/model/todo_terms.h"
#include "net/cli/cli.h"
#include "net/connectors/files/import.h"
#include "net/connectors/files/file_columns.h"

#include <inttypes.h>

struct kind_facts {
    bool is_timed;
    int64_t ttl_ms; /* or HOTSHELF_NO_TIME */
};

struct todos {
    GHashTable *kinds; /* of struct kind_facts, by GBytes */
    int64_t now_ms;
    uint64_t stored, postponed;
};

static void prepare(struct import *import)
{
    struct todos *todos = import->own;
    todos->kinds =
        g_hash_table_new_full(g_bytes_hash, g_bytes_equal, (GDestroyNotify)g_bytes_unref, g_free);
    import_set_columns(import, layout_todo, LAYOUT_TODO_COLUMNS);
    const hotshelf_value *kinds = import_ask(import, "TODO.KINDS", NULL, 0);
    for (size_t i = 0; kinds && i < kinds->list.count; i++) {
        const hotshelf_value *kind = &kinds->list.items[i];
        struct bytes name = words_text(kind, "kind");
        struct kind_facts facts = {is_word(words_text(kind, "level"), "timed"),
                                   words_integer(kind, "ttl")};
        g_hash_table_insert(todos->kinds, g_bytes_new(name.data, name.size),
                            g_memdup2(&facts, sizeof facts));
    }
    const hotshelf_value *time = import_ask(import, "TIME", NULL, 0);
    if (time && parse_integer(words_bytes(&time->list.items[0]), &todos->now_ms))
        todos->now_ms *= SECOND_MS;
}

/* An export may hold such a todo, which TODO.PUT does not take. */
static bool is_due_before_start(const struct import *import)
{
    return import_has(import, LAYOUT_DUE) && import_has(import, LAYOUT_START) &&
           import->values[LAYOUT_DUE].integer < import->values[LAYOUT_START].integer;
}

/* A mistyped year must not block a driver at once. A second run still passes after the deadline. */
static void check_past(struct import *import, int column, int64_t due_ms)
{
    const struct todos *todos = import->own;
    if (!import->allows_past && due_ms <= todos->now_ms &&
        hotshelf_call(import->pipeline.handle, "TODO.GET", import->values, 3, NULL) != 0)
        sheet_fault(&import->sheet, column,
                    "the deadline %s is past, and the todo is open and new; if that is meant, use "
                    "--allow-past",
                    words_time(due_ms).text);
}

static void check_open(struct import *import, const struct kind_facts *kind)
{
    const struct todos *todos = import->own;
    struct sheet_file *sheet = &import->sheet;
    const hotshelf_value *values = import->values;
    bool is_timed = import_has(import, LAYOUT_LEVEL)
                        ? values[LAYOUT_LEVEL].integer == HOTSHELF_TIMED
                        : kind->is_timed;
    if (import_has(import, LAYOUT_ENDED) || import_has(import, LAYOUT_FORGET))
        sheet_fault(sheet, LAYOUT_STATE, "an open todo has not ended, and is not forgotten");
    if (import_has(import, LAYOUT_DUE)) {
        check_past(import, LAYOUT_DUE, values[LAYOUT_DUE].integer);
        if (values[LAYOUT_ESCALATED].integer && !import->is_exported &&
            values[LAYOUT_DUE].integer > todos->now_ms + SECOND_MS)
            sheet_fault(sheet, LAYOUT_ESCALATED,
                        "the deadline has not passed; if this means something else, use --ignore");
    } else if (kind->ttl_ms == HOTSHELF_NO_TIME || import->is_exported) {
        if (is_timed)
            sheet_fault(sheet, LAYOUT_DUE, "it is empty, and a timed todo needs a deadline");
    } else if (import_has(import, LAYOUT_START)) {
        check_past(import, LAYOUT_START, time_after(values[LAYOUT_START].integer, kind->ttl_ms));
    }
}

static void check_row(struct import *import)
{
    const struct todos *todos = import->own;
    struct sheet_file *sheet = &import->sheet;
    struct bytes name = import_text(import, LAYOUT_KIND);
    g_autoptr(GBytes) key = g_bytes_new_static(name.data, name.size);
    const struct kind_facts *kind = g_hash_table_lookup(todos->kinds, key);
    if (!kind) {
        sheet_fault(sheet, LAYOUT_KIND,
                    "there is no kind %s; see TODO.DEFINE, or use --map kind:VALUE=NEW",
                    QUOTE(name));
        return;
    }
    int64_t state = import->values[LAYOUT_STATE].integer;
    bool is_escalated = import->values[LAYOUT_ESCALATED].integer;
    if (state != HOTSHELF_TODO_CLOSED && import_has(import, LAYOUT_REASON))
        sheet_fault(sheet, LAYOUT_REASON,
                    "only a closed todo can have one; use --map reason:VALUE= or --ignore");
    if (is_escalated && !import_has(import, LAYOUT_DUE))
        sheet_fault(sheet, LAYOUT_DUE, "it is empty, and an escalated todo has had a deadline");
    if (!is_escalated && import_has(import, LAYOUT_BASE_LEVEL))
        sheet_fault(sheet, LAYOUT_BASE_LEVEL, "only an escalated todo can have one");
    if (is_due_before_start(import) && !(import->is_exported && import->allows_past))
        sheet_fault(sheet, LAYOUT_DUE, "%s is before the todo's start%s",
                    words_time(import->values[LAYOUT_DUE].integer).text,
                    import->is_exported ? "; --allow-past moves it there" : "");
    else if (state == HOTSHELF_TODO_OPEN)
        check_open(import, kind);
}

/* An export's row says all: no deadline there means none. */
static void write_row(struct import *import)
{
    if (is_due_before_start(import)) {
        import->values[LAYOUT_DUE] = import->values[LAYOUT_START];
        ((struct todos *)import->own)->postponed++;
    }
    hotshelf_value args[2 * LAYOUT_TODO_COLUMNS];
    hotshelf_value *end = mempcpy(args, import->values, LAYOUT_LEVEL * sizeof *args);
    for (size_t i = LAYOUT_LEVEL; i < LAYOUT_ESCALATED; i++) {
        const struct column *column = &layout_todo[i];
        if (!import_has(import, i) && !(i == LAYOUT_DUE && import->is_exported))
            continue;
        *end++ = typed_word(column->name); /* which is the option's keyword too */
        *end++ = !import_has(import, i) ? typed_word("-")
                 : column->choices      ? typed_word(column->choices[import->values[i].integer])
                                        : import->values[i];
    }
    if (import->values[LAYOUT_ESCALATED].integer)
        *end++ = typed_word("ESCALATED");
    if (import_has(import, LAYOUT_BASE_LEVEL)) {
        *end++ = typed_word("BASELEVEL");
        *end++ = typed_word(todo_level_words[import->values[LAYOUT_BASE_LEVEL].integer]);
    }
    pipeline_send(&import->pipeline, "TODO.PUT", args, (size_t)(end - args), import->sheet.line);
}

static void take(struct import *import, const hotshelf_value *reply, uint64_t line)
{
    (void)line;
    ((struct todos *)import->own)->stored += reply->integer == 1;
}

static int report(struct import *import)
{
    const struct todos *todos = import->own;
    uint64_t stored = todos->stored;
    if (todos->postponed > 0)
        cli_error(CLI_OK, "deadlines moved to the start that they were before: %" PRIu64,
                  todos->postponed);
    printf("todos stored: %" PRIu64 "; left alone, as they exist or are past keeping: %" PRIu64
           "\n",
           stored, import->replies - stored);
    return CLI_OK;
}

static void release(struct import *import)
{
    g_hash_table_unref(((struct todos *)import->own)->kinds);
}

const struct importer import_todos = {"todos",
                                      NULL,
                                      sizeof(struct todos),
                                      prepare,
                                      check_row,
                                      .write_row = write_row,
                                      .take = take,
                                      .report = report,
                                      .release = release};
