/* What database.c asks of each client library. A function that fails calls database_fail(). */
#pragma once

#include "net/connectors/database/database.h"

#define DATABASE_CONNECT_SECONDS 10

struct driver {
    /* Sets `place`, and `password` if only the URL has one. Its failure must not quote the URL. */
    bool (*parse)(struct database *database);
    /* If this fails and leaves a `connection`, that is disconnected. */
    bool (*connect)(struct database *database);
    void (*disconnect)(void *connection);
    /* `prepared` is what `prepare` gave, or null for a statement that has no values. */
    void *(*prepare)(struct database *database, const char *text);
    bool (*run)(struct database *database, void *prepared, const struct statement *statement);
    GDestroyNotify unprepare;
    const char *begin_write, *begin_read;
};

extern const struct driver sqlite_driver, postgres_driver, mysql_driver;

/* Stores the cause on one line, without the password. Returns false. */
bool database_fail(struct database *database, const char *cause);

/* Whether traffic to that host stays on this machine. Elsewhere, TLS is verified by default. */
bool database_host_is_local(const char *host);
