/*
 * Loads a file into a server. The file is walked twice: first to check all of it, with nothing
 * written, and then to write. Every write is one that may be repeated.
 */
#pragma once

#include "net/connectors/files/row_file.h"
#include "net/connectors/files/cell_parser.h"
#include "net/connectors/files/cell_overrides.h"
#include "net/toolkit/pipeline.h"
#include "net/toolkit/progress.h"
#include "net/toolkit/words.h"

struct import;

/* One sort of file. A step reports what is wrong by sheet_fault(), import_ask() or the pipeline. */
struct importer {
    const char *name;
    const char *subject; /* what the word before the file names, or null if there is none */
    size_t own_size;     /* of its zeroed state */

    void (*prepare)(struct import *import);   /* sets the sheet's columns */
    void (*check_row)(struct import *import); /* the rest, but for `report`, are optional */
    void (*check_all)(struct import *import);
    void (*write_row)(struct import *import);
    void (*write_rest)(struct import *import);
    void (*take)(struct import *import, const hotshelf_value *reply, uint64_t line);
    int (*report)(struct import *import); /* returns the exit status */
    void (*release)(struct import *import);
};

extern const struct importer import_board, import_todos, import_scopes, import_push;

struct import {
    const struct importer *importer;
    const char *subject, *period, *request_id;
    bool checks_only, rounds, allows_past;
    struct sheet_file sheet;
    struct substitutes substitutes;
    struct spelling spelling;
    struct pipeline pipeline;
    void *own;

    /* The row at hand, by column. A choice is its position, and what is empty is HOTSHELF_NULL. */
    hotshelf_value values[SHEET_COLUMNS_MAX];
    bool is_exported;
    uint64_t rows; /* of the last walk, repeats aside */

    GHashTable *seen;
    bool has_ambiguity, must_decide;
    uint64_t replies; /* that were no refusal */
    struct progress progress;
};

/* Returns the exit status. */
int import_run(struct import *import);

void import_set_columns(struct import *import, const struct column *columns, size_t count);

/* Shows each sound row that is not a repeat, in `values`. */
void import_walk(struct import *import, const char *doing, void (*visit)(struct import *import));

/* A command that the checks depend on. Null if it was not answered, which ends the import. */
const hotshelf_value *import_ask(struct import *import, const char *command,
                                 const hotshelf_value *args, size_t count);

#define IMPORT_ASK(import, command, ...)                                                           \
    import_ask((import), (command), (hotshelf_value[]){__VA_ARGS__},                               \
               COUNT_OF(((hotshelf_value[]){__VA_ARGS__})))

static inline bool import_has(const struct import *import, size_t column)
{
    return import->values[column].type != HOTSHELF_NULL;
}

static inline struct bytes import_text(const struct import *import, size_t column)
{
    return words_bytes(&import->values[column]);
}
