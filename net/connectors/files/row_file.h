/* A file of rows with named columns, in CSV or JSON Lines. It can be walked any number of times. */
#pragma once

#include "shm/base/bytes.h"

#include <glib.h>
#include <stdio.h>

#define SHEET_COLUMNS_MAX 24
#define SHEET_FILE_MAX GIB
#define SHEET_ROW_MAX MIB
#define SHEET_HEADINGS_MAX 1000
#define SHEET_FAULTS_MAX 10

/* In place of a column's number. */
#define SHEET_NO_COLUMN (-1)
#define SHEET_IGNORED (-2)

enum sheet_format { SHEET_CSV, SHEET_JSONL, SHEET_BY_NAME };

extern const char *const sheet_format_words[];

enum sheet_format sheet_format_of(enum sheet_format given, const char *path);

enum column_type {
    COLUMN_NAME,
    COLUMN_TEXT,    /* up to `max` bytes */
    COLUMN_CHOICE,  /* one of `choices`, in any letter case */
    COLUMN_INTEGER, /* from `min` to `max` */
    COLUMN_DECIMAL, /* of up to `max` decimals */
    COLUMN_TIME,
    COLUMN_DERIVED, /* an export has it, and an import passes over it */
};

struct column {
    const char *name;
    enum column_type type;
    bool is_required;
    bool is_key;       /* rows that agree in these are about the same thing */
    bool marks_export; /* a row with values in all of these is taken to be an export's */
    bool is_deadline;  /* so a date alone is the end of that day */
    int64_t min, max;
    const char *const *choices;
    const char *const *synonyms; /* optional: words in a heading that may mean this column */
};

struct cell {
    struct bytes text; /* terminated; null if the cell is empty */
    bool is_literal;   /* it is exactly what was meant, as in JSON or behind a guard */
};

struct sheet_file {
    const char *path;
    enum sheet_format format;
    const char *encoding; /* optional */
    GPtrArray *renames;   /* of "HEADING=COLUMN" */
    GPtrArray *ignored;   /* of headings */
    struct column columns[SHEET_COLUMNS_MAX];
    size_t column_count;
    uint32_t constant; /* a bit for each column that --set gives */
    FILE *errors;      /* where faults go */

    char *contents;
    struct bytes text; /* in those, as UTF-8 */
    char separator;
    size_t header_offset;
    uint64_t header_line;
    size_t places[SHEET_COLUMNS_MAX]; /* of each column in a CSV file, from 1 */
    uint32_t present;                 /* a bit for each column that has been found */
    GPtrArray *passed_over;           /* the headings that are no column */

    /* The row at hand. */
    uint64_t line;
    size_t offset; /* how far the walk has come */
    struct cell cells[SHEET_COLUMNS_MAX];

    uint32_t faults;
};

/* With no path or columns yet. It is for sheet_close(), opened or not. */
struct sheet_file sheet_new(void);

/* Reads the file and finds its header. False after a fault. */
bool sheet_open(struct sheet_file *sheet);
void sheet_close(struct sheet_file *sheet);

/* Shows each row that is not blank, until `visit` returns false or there are too many faults. */
typedef bool sheet_visitor(void *context);
void sheet_walk(struct sheet_file *sheet, sheet_visitor *visit, void *context);

/* Prints a fault of the row at hand, or of the file if `line` is zero. */
__attribute__((format(printf, 3, 4))) void sheet_fault(struct sheet_file *sheet, int column,
                                                       const char *format, ...);

/* For the two formats. */

/* Takes the line at `offset`, with its end, which may be LF, CRLF or CR. */
struct bytes sheet_next_line(struct sheet_file *sheet);

void sheet_csv_find_header(struct sheet_file *sheet);
void sheet_csv_walk(struct sheet_file *sheet, sheet_visitor *visit, void *context);
void sheet_jsonl_walk(struct sheet_file *sheet, sheet_visitor *visit, void *context);
