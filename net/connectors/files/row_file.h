/*
 * Reads a file of rows with named columns, in CSV or JSON Lines. It is first copied, so that it
 * can be walked many times and is the same each time.
 */
#pragma once

#include "net/connectors/files/spool.h"

#include <glib.h>
#include <stdio.h>

#define ROW_FILE_COLUMNS_MAX 24
#define ROW_FILE_BYTES_MAX GIB
#define ROW_FILE_LARGE_BYTES_MAX (4 * GIB)
#define ROW_FILE_ROW_MAX MIB
#define ROW_FILE_HEADINGS_MAX 1000
#define ROW_FILE_FAULTS_MAX 10

/* In place of a column's number. */
#define ROW_FILE_NO_COLUMN (-1)
#define ROW_FILE_IGNORED (-2)

enum row_file_format { ROW_FILE_CSV, ROW_FILE_JSONL, ROW_FILE_BY_NAME };

extern const char *const row_file_format_words[];

enum row_file_format row_file_format_of(enum row_file_format given, const char *path);

enum column_type {
    COLUMN_NAME,
    COLUMN_TEXT,    /* up to `max` bytes */
    COLUMN_CHOICE,  /* one of `choices`, in any letter case */
    COLUMN_INTEGER, /* from `min` to `max` */
    COLUMN_DECIMAL, /* of up to `max` decimals */
    COLUMN_TIME,
    COLUMN_DURATION,
    COLUMN_DERIVED, /* export writes it, and import ignores it */
};

struct file_column {
    const char *name;
    enum column_type type;
    bool is_required;
    bool is_key;       /* rows with equal keys are about the same record */
    bool marks_export; /* a row with values in all of these came from an export */
    bool is_deadline;  /* so a date alone is the end of that day */
    bool is_exact;   /* an integer whose decimals or exponent would show that it has been altered */
    bool is_percent; /* a decimal that may have the sign after it */
    int64_t min, max;
    const char *const *choices;
    const char *const *synonyms; /* optional: words in a heading that may mean this column */
};

struct file_cell {
    struct bytes text; /* terminated; null if the cell is empty */
    bool is_literal;   /* it is a JSON value or was escaped, so it needs no guessing */
};

struct row_file {
    const char *path;
    char **query; /* in place of a path: a command line that prints a query's rows as JSON Lines */
    char **query_environment;
    enum row_file_format format;
    const char *encoding; /* optional */
    GPtrArray *renames;   /* of "HEADING=COLUMN" */
    GPtrArray *ignored;   /* of headings */
    struct file_column columns[ROW_FILE_COLUMNS_MAX];
    size_t column_count;
    uint32_t constant; /* a bit for each column that --set gives */
    bool is_large;     /* so its copy goes to a temporary file, not into memory */
    FILE *errors;      /* where faults go */

    struct spool spool;
    struct bytes text; /* within the spool */
    char separator;
    size_t header_offset;
    uint64_t header_line;
    size_t places[ROW_FILE_COLUMNS_MAX]; /* of each column in a CSV file, from 1 */
    uint32_t present;                    /* a bit for each column that has been found */
    GPtrArray *passed_over;              /* headings that match no column */

    /* The current row. */
    uint64_t line;
    size_t offset; /* how far the walk has come */
    struct file_cell cells[ROW_FILE_COLUMNS_MAX];

    uint32_t faults;
    bool is_unreachable; /* the query's database is */
};

/* It has no path or columns yet. Call row_file_close(), whether or not it gets opened. */
struct row_file row_file_new(void);

/* Reads the file and finds its header. False after a fault. */
bool row_file_open(struct row_file *file);
void row_file_close(struct row_file *file);

/* Visits each row that is not blank, until `visit` returns false or there are too many faults. */
typedef bool row_file_visitor(void *context);
void row_file_walk(struct row_file *file, row_file_visitor *visit, void *context);

/* Prints a fault of the current row, or of the whole file if `line` is zero. */
__attribute__((format(printf, 3, 4))) void row_file_fault(struct row_file *file, int column,
                                                          const char *format, ...);

/* For row_file_csv.c and row_file_jsonl.c. */

/* Takes the line at `offset`, with its end, which may be LF, CRLF or CR. */
struct bytes row_file_next_line(struct row_file *file);

void row_file_csv_find_header(struct row_file *file);
void row_file_csv_walk(struct row_file *file, row_file_visitor *visit, void *context);
void row_file_jsonl_walk(struct row_file *file, row_file_visitor *visit, void *context);
