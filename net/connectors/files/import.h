/*
 * Loads a file into a server. The file is walked twice: first to check all of it, with nothing
 * written, and then to write. Every write is one that may be repeated.
 */
#pragma once

#include "net/connectors/files/cell_overrides.h"
#include "net/connectors/files/cell_parser.h"
#include "net/connectors/files/parsed_rows.h"
#include "net/connectors/files/row_digests.h"
#include "net/connectors/files/row_file.h"
#include "net/toolkit/decoded.h"
#include "net/toolkit/pipeline.h"
#include "net/toolkit/progress.h"
#include "net/toolkit/words.h"

struct import;

/*
 * The steps for one sort of file. A step reports trouble through row_file_fault(), import_ask() or
 * the pipeline.
 */
struct importer {
    const char *name;
    const char *subject; /* what the word before the file names, or null if there is none */
    size_t own_size;     /* of `import->own`, its private state, which starts as zeros */

    void (*prepare)(struct import *import);   /* sets the file's columns */
    void (*check_row)(struct import *import); /* optional, as are all below except `report` */
    void (*check_all)(struct import *import);
    void (*write_row)(struct import *import);
    void (*write_rest)(struct import *import);
    void (*take)(struct import *import, const hotshelf_value *reply, uint64_t line);
    int (*report)(struct import *import); /* returns the exit status */
    void (*release)(struct import *import);
};

extern const struct importer import_board, import_todos;

struct import {
    const struct importer *importer;
    const char *subject, *period, *request_id;
    const char *tenant; /* as whom it has logged in, if it has named one */
    bool checks_only, rounds, allows_past, amends;
    bool replaces, is_committing; /* nothing shows until one last write, and that has been sent */
    struct row_file file;
    struct cell_overrides overrides;
    struct cell_parser parser;
    struct steady_day steady_days[STEADY_DAYS];
    struct parsed_rows parsed; /* of a large file */
    struct pipeline pipeline;
    void *own;

    /* The current row, by column. A choice is its index, and an empty cell is HOTSHELF_NULL. */
    hotshelf_value values[ROW_FILE_COLUMNS_MAX];
    bool is_exported;
    uint64_t rows; /* in the last walk, not counting repeats */

    GHashTable *seen;    /* the rows' keys, until the checks end */
    GHashTable *repeats; /* the lines that repeat an earlier one */
    bool has_ambiguity, must_decide;
    uint64_t replies; /* not counting refusals */
    struct progress progress;
};

/* Returns the exit status. */
int import_run(struct import *import);

void import_set_columns(struct import *import, const struct file_column *columns, size_t count);

/*
 * Calls `visit` for each valid row that is not a repeat, with the row in `values`. The cells of a
 * large file are not read again.
 */
void import_walk(struct import *import, const char *doing, void (*visit)(struct import *import));

/* Runs a command that the checks need. Returns null if it fails, which ends the import. */
const hotshelf_value *import_ask(struct import *import, const char *command,
                                 const hotshelf_value *args, size_t count);

#define IMPORT_ASK(import, command, ...)                                                           \
    import_ask((import), (command), (hotshelf_value[]){__VA_ARGS__},                               \
               COUNT_OF(((hotshelf_value[]){__VA_ARGS__})))

/* The server's time, rounded down to the second. */
int64_t import_ask_time(struct import *import);

/* Hashes the current row: the columns that have a bit in `key` as its key, and those in `rest`. */
struct row_digest import_digest(const struct import *import, uint32_t key, uint32_t rest);

static inline bool import_has(const struct import *import, size_t column)
{
    return import->values[column].type != HOTSHELF_NULL;
}

static inline struct bytes import_text(const struct import *import, size_t column)
{
    return decoded_bytes(&import->values[column]);
}
