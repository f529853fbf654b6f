/* A row is one todo, which is stored unless it exists. */
#include "engine/domains/todo/model/todo_constants.h"
#include "net/connectors/files/file_columns.h"
#include "net/connectors/files/import.h"
#include "net/toolkit/decoded.h"
#include "net/toolkit/errors.h"

#include <inttypes.h>

struct kind_summary {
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
    import_set_columns(import, file_columns_todo, TODO_COLUMNS);
    const hotshelf_value *kinds = import_ask(import, "TODO.KINDS", NULL, 0);
    for (size_t i = 0; kinds && i < kinds->list.count; i++) {
        const hotshelf_value *kind = &kinds->list.items[i];
        struct bytes name = decoded_text(kind, "kind");
        struct kind_summary summary = {is_word(decoded_text(kind, "level"), "timed"),
                                       decoded_integer(kind, "ttl")};
        g_hash_table_insert(todos->kinds, g_bytes_new(name.data, name.size),
                            g_memdup2(&summary, sizeof summary));
    }
    todos->now_ms = import_ask_time(import);
}

/* An export may hold such a todo, which TODO.PUT does not take. */
static bool is_due_before_start(const struct import *import)
{
    return import_has(import, TODO_COLUMN_DUE) && import_has(import, TODO_COLUMN_START) &&
           import->values[TODO_COLUMN_DUE].integer < import->values[TODO_COLUMN_START].integer;
}

/*
 * Refuses a new todo that is overdue, since a mistyped year would block a user at once. One that
 * exists passes, so that an import can be run again after the deadline.
 */
static void check_past(struct import *import, int column, int64_t due_ms)
{
    const struct todos *todos = import->own;
    if (!import->allows_past && due_ms <= todos->now_ms &&
        hotshelf_call(import->pipeline.handle, "TODO.GET", import->values, 3, NULL) != 0)
        row_file_fault(
            &import->file, column,
            "the deadline %s is past, and the todo is open and new; if that is meant, use "
            "--allow-past",
            decoded_time(due_ms).text);
}

static void check_open(struct import *import, const struct kind_summary *kind)
{
    const struct todos *todos = import->own;
    struct row_file *file = &import->file;
    const hotshelf_value *values = import->values;
    bool is_timed = import_has(import, TODO_COLUMN_LEVEL)
                        ? values[TODO_COLUMN_LEVEL].integer == HOTSHELF_TIMED
                        : kind->is_timed;
    if (import_has(import, TODO_COLUMN_ENDED) || import_has(import, TODO_COLUMN_FORGET))
        row_file_fault(file, TODO_COLUMN_STATE, "an open todo has not ended, and is not forgotten");
    if (import_has(import, TODO_COLUMN_DUE)) {
        check_past(import, TODO_COLUMN_DUE, values[TODO_COLUMN_DUE].integer);
        if (values[TODO_COLUMN_ESCALATED].integer && !import->is_exported &&
            values[TODO_COLUMN_DUE].integer > todos->now_ms + SECOND_MS)
            row_file_fault(
                file, TODO_COLUMN_ESCALATED,
                "the deadline has not passed; if this means something else, use --ignore");
    } else if (kind->ttl_ms == HOTSHELF_NO_TIME || import->is_exported) {
        if (is_timed)
            row_file_fault(file, TODO_COLUMN_DUE, "it is empty, and a timed todo needs a deadline");
    } else if (import_has(import, TODO_COLUMN_START)) {
        check_past(import, TODO_COLUMN_START,
                   time_after(values[TODO_COLUMN_START].integer, kind->ttl_ms));
    }
}

static void check_row(struct import *import)
{
    const struct todos *todos = import->own;
    struct row_file *file = &import->file;
    struct bytes name = import_text(import, TODO_COLUMN_KIND);
    g_autoptr(GBytes) key = g_bytes_new_static(name.data, name.size);
    const struct kind_summary *kind = g_hash_table_lookup(todos->kinds, key);
    if (!kind) {
        row_file_fault(file, TODO_COLUMN_KIND,
                       "there is no kind %s; see TODO.DEFINE, or use --map kind:VALUE=NEW",
                       QUOTE(name));
        return;
    }
    int64_t state = import->values[TODO_COLUMN_STATE].integer;
    bool is_escalated = import->values[TODO_COLUMN_ESCALATED].integer;
    if (state != HOTSHELF_TODO_CLOSED && import_has(import, TODO_COLUMN_REASON))
        row_file_fault(file, TODO_COLUMN_REASON,
                       "only a closed todo can have one; use --map reason:VALUE= or --ignore");
    if (is_escalated && !import_has(import, TODO_COLUMN_DUE))
        row_file_fault(file, TODO_COLUMN_DUE,
                       "it is empty, and an escalated todo has had a deadline");
    if (!is_escalated && import_has(import, TODO_COLUMN_BASE_LEVEL))
        row_file_fault(file, TODO_COLUMN_BASE_LEVEL, "only an escalated todo can have one");
    if (is_due_before_start(import) && !(import->is_exported && import->allows_past))
        row_file_fault(file, TODO_COLUMN_DUE, "%s is before the todo's start%s",
                       decoded_time(import->values[TODO_COLUMN_DUE].integer).text,
                       import->is_exported ? "; --allow-past moves it there" : "");
    else if (state == HOTSHELF_TODO_OPEN)
        check_open(import, kind);
}

/* An exported row is complete, so an empty deadline means none, not the kind's TTL. */
static void write_row(struct import *import)
{
    if (is_due_before_start(import)) {
        import->values[TODO_COLUMN_DUE] = import->values[TODO_COLUMN_START];
        ((struct todos *)import->own)->postponed++;
    }
    hotshelf_value args[2 * TODO_COLUMNS];
    hotshelf_value *end = mempcpy(args, import->values, TODO_COLUMN_LEVEL * sizeof *args);
    for (size_t i = TODO_COLUMN_LEVEL; i < TODO_COLUMN_ESCALATED; i++) {
        const struct file_column *column = &file_columns_todo[i];
        if (!import_has(import, i) && !(i == TODO_COLUMN_DUE && import->is_exported))
            continue;
        *end++ = typed_word(column->name); /* which is the option's keyword too */
        *end++ = !import_has(import, i) ? typed_word("-")
                 : column->choices      ? typed_word(column->choices[import->values[i].integer])
                                        : import->values[i];
    }
    if (import->values[TODO_COLUMN_ESCALATED].integer)
        *end++ = typed_word("ESCALATED");
    if (import_has(import, TODO_COLUMN_BASE_LEVEL)) {
        *end++ = typed_word("BASELEVEL");
        *end++ = typed_word(todo_level_words[import->values[TODO_COLUMN_BASE_LEVEL].integer]);
    }
    pipeline_send(&import->pipeline, "TODO.PUT", args, (size_t)(end - args), import->file.line);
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
