/* One connection to a SQL database. Text from outside is only ever a bound value. */
#pragma once

#include "hotshelf.h"
#include "shm/base/bytes.h"
#include "shm/base/failure.h"

#include <glib.h>

#define DATABASE_DEFAULT_URL "sqlite:hotshelf-archive.db"

enum dialect { DIALECT_SQLITE, DIALECT_POSTGRES, DIALECT_MYSQL, DIALECTS };

enum database_access {
    DATABASE_WRITE, /* this alone creates a SQLite file */
    DATABASE_READ,
    DATABASE_QUERY,   /* the same, but the session keeps the time zone that the database gives it */
    DATABASE_SCRATCH, /* a new SQLite file that has no name, whatever the URL's, and survives
                         nothing */
};

/* A value in a result. Numbers and times come as the database prints them, and truth as 1 or 0. */
struct cell {
    struct bytes text; /* null for NULL */
    bool is_number;
};

struct result_row {
    const char *const *names;
    const struct cell *cells;
    size_t width;
};

/* Gets rows as they arrive, and must not use the connection. False ends the statement as failed. */
typedef bool row_visitor(const struct result_row *row, void *context);

struct statement {
    const char *text;             /* with a ? for each value, unless there are none */
    const hotshelf_value *values; /* nulls, numbers, or text without a zero byte */
    size_t count;
    row_visitor *visit; /* optional */
    void *context;
};

struct database {
    const struct driver *driver;
    enum dialect dialect;
    enum database_access access;
    char *url, *password;
    char *place; /* which database this is, for people: it has no password */
    void *connection;
    GHashTable *prepared; /* the driver's, by their text */
    int64_t changed;      /* how many rows the last statement matched */
    struct failure failure;
};

/*
 * Checks the URL, and does not connect yet. `password` is optional. Whether or not this succeeds,
 * call database_free().
 */
bool database_init(struct database *database, const char *url, const char *password,
                   enum database_access access);
void database_free(struct database *database);

/* These connect if need be. After a failure they disconnect, which ends any transaction. */
bool database_connect(struct database *database);
bool database_run(struct database *database, const struct statement *statement);

/* Without write access, the transaction reads from one snapshot. A commit is durable. */
bool database_begin(struct database *database);
bool database_commit(struct database *database);
void database_disconnect(struct database *database);

/* Runs a statement whose values follow its text, and ignores any rows. */
#define DATABASE_RUN(database, text, ...)                                                          \
    database_run(database, &(struct statement){text, DATABASE_VALUES(__VA_ARGS__)})
#define DATABASE_VALUES(...)                                                                       \
    (const hotshelf_value[]){__VA_ARGS__},                                                         \
        sizeof((const hotshelf_value[]){__VA_ARGS__}) / sizeof(hotshelf_value)
