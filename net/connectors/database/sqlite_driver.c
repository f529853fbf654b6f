#include "engine/values/real.h"
#include "net/connectors/database/driver.h"

#include <fcntl.h>
#include <float.h>
#include <sqlite3.h>
#include <unistd.h>

#define BUSY_MS 10000

static const char *path_of(const struct database *database)
{
    const char *path = database->url + strlen("sqlite:");
    return g_str_has_prefix(path, "//") ? path + strlen("//") : path;
}

static bool parse(struct database *database)
{
    if (database->access == DATABASE_SCRATCH)
        return (database->place = g_strdup("a temporary file")) != NULL;
    if (!*path_of(database))
        return database_fail(database, "after sqlite: comes the file's name");
    g_autofree char *path = g_canonicalize_filename(path_of(database), NULL);
    database->place = g_strconcat("sqlite:", path, NULL);
    return true;
}

static bool fail_as_told(struct database *database)
{
    return database_fail(database, sqlite3_errmsg(database->connection));
}

/* A writer lets readers go on beside it, and overwrites what it deletes, as for an erased user. */
static const char *const settings[] = {
    [DATABASE_WRITE] =
        ("PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL; PRAGMA secure_delete = ON;"
         "PRAGMA cache_size = -65536; PRAGMA wal_autocheckpoint = 16384;"
         "PRAGMA journal_size_limit = 134217728"),
    [DATABASE_READ] = "PRAGMA query_only = ON",
    [DATABASE_QUERY] = "PRAGMA query_only = ON",
    [DATABASE_SCRATCH] =
        "PRAGMA journal_mode = OFF; PRAGMA secure_delete = OFF; PRAGMA cache_size = -16384",
};

static bool connect_to(struct database *database)
{
    const char *path =
        database->access == DATABASE_SCRATCH ? "" : database->place + strlen("sqlite:");
    int created = database->access == DATABASE_WRITE
                      ? open(path, O_CREAT | O_EXCL | O_CLOEXEC, S_IRUSR | S_IWUSR)
                      : -1;
    if (created >= 0) /* SQLite would let everyone read it */
        close(created);
    sqlite3 *connection;
    int result =
        sqlite3_open_v2(path, &connection, SQLITE_OPEN_READWRITE | SQLITE_OPEN_NOMUTEX, NULL);
    database->connection = connection;
    if (result != SQLITE_OK)
        return fail_as_told(database);
    sqlite3_busy_timeout(connection, BUSY_MS);
    return sqlite3_exec(connection, settings[database->access], NULL, NULL, NULL) == SQLITE_OK ||
           fail_as_told(database);
}

static void disconnect(void *connection)
{
    sqlite3_close(connection);
}

static void unprepare(void *prepared)
{
    sqlite3_finalize(prepared);
}

static void *prepare(struct database *database, const char *text)
{
    sqlite3_stmt *prepared;
    sqlite3_stmt *second = NULL;
    const char *rest;
    if (sqlite3_prepare_v2(database->connection, text, -1, &prepared, &rest) != SQLITE_OK) {
        fail_as_told(database);
        return NULL;
    }
    if (prepared &&
        sqlite3_prepare_v2(database->connection, rest, -1, &second, NULL) == SQLITE_OK && !second)
        return prepared;
    sqlite3_finalize(second);
    sqlite3_finalize(prepared);
    database_fail(database, "there must be exactly one statement");
    return NULL;
}

/* SQLite has no decimals, and turns such text into a double. Only a blob keeps every digit. */
static int bind_decimal(sqlite3_stmt *prepared, int place, hotshelf_decimal number)
{
    struct number_text text = decimal_text(number);
    if (!strchr(text.text, '.'))
        return sqlite3_bind_int64(prepared, place, number.units / powers_of_ten[number.scale]);
    return text.size <= DBL_DIG + 1
               ? sqlite3_bind_double(prepared, place, g_ascii_strtod(text.text, NULL))
               : sqlite3_bind_blob(prepared, place, text.text, text.size, SQLITE_TRANSIENT);
}

static int bind(sqlite3_stmt *prepared, int place, const hotshelf_value *value)
{
    switch (value->type) {
    case HOTSHELF_INTEGER:
        return sqlite3_bind_int64(prepared, place, value->integer);
    case HOTSHELF_REAL:
        return sqlite3_bind_double(prepared, place, value->real);
    case HOTSHELF_DECIMAL:
        return bind_decimal(prepared, place, value->decimal);
    case HOTSHELF_BYTES:
        return sqlite3_bind_text(prepared, place, value->bytes.size ? value->bytes.data : "",
                                 (int)value->bytes.size, SQLITE_STATIC);
    default:
        return sqlite3_bind_null(prepared, place);
    }
}

static struct cell read_cell(sqlite3_stmt *prepared, int column, struct number_text *room)
{
    int type = sqlite3_column_type(prepared, column);
    if (type == SQLITE_NULL)
        return (struct cell){0};
    if (type == SQLITE_FLOAT) { /* its own text has only 15 digits */
        *room = real_text(sqlite3_column_double(prepared, column));
        return (struct cell){{room->text, room->size}, true};
    }
    const char *text = (const char *)sqlite3_column_text(prepared, column);
    return (struct cell){{text ? text : "", (size_t)sqlite3_column_bytes(prepared, column)},
                         type == SQLITE_INTEGER};
}

static bool step_through(struct database *database, sqlite3_stmt *prepared,
                         const struct statement *statement)
{
    size_t width = (size_t)sqlite3_column_count(prepared);
    const char **names = g_newa(const char *, width);
    struct cell *cells = g_newa(struct cell, width);
    struct number_text *rooms = g_newa(struct number_text, width);
    int result;
    for (bool is_first = true; (result = sqlite3_step(prepared)) == SQLITE_ROW; is_first = false) {
        for (size_t i = 0; i < width; i++) {
            if (is_first)
                names[i] = sqlite3_column_name(prepared, (int)i);
            cells[i] = read_cell(prepared, (int)i, &rooms[i]);
        }
        if (statement->visit &&
            !statement->visit(&(struct result_row){names, cells, width}, statement->context))
            return database_fail(database, "the rest of the result was not read");
    }
    database->changed = sqlite3_changes64(database->connection);
    return result == SQLITE_DONE || fail_as_told(database);
}

static bool run(struct database *database, void *kept, const struct statement *statement)
{
    sqlite3_stmt *prepared = kept ? kept : prepare(database, statement->text);
    bool is_well = prepared != NULL;
    for (size_t i = 0; i < statement->count && is_well; i++)
        is_well = bind(prepared, (int)i + 1, &statement->values[i]) == SQLITE_OK ||
                  fail_as_told(database);
    is_well = is_well && step_through(database, prepared, statement);
    (kept ? sqlite3_reset : sqlite3_finalize)(prepared);
    return is_well;
}

const struct driver sqlite_driver = {
    .parse = parse,
    .connect = connect_to,
    .disconnect = disconnect,
    .prepare = prepare,
    .run = run,
    .unprepare = unprepare,
    .begin_write = "BEGIN IMMEDIATE",
    .begin_read = "BEGIN",
};
