#include "net/connectors/database/driver.h"

#include <arpa/inet.h>

bool database_fail(struct database *database, const char *cause)
{
    g_autoptr(GString) text = g_string_new(cause);
    if (database->password && *database->password)
        g_string_replace(text, database->password, "(password)", 0);
    g_autoptr(GRegex) spaces = g_regex_new("[\\x00-\\x20\\x7f]+", G_REGEX_RAW, 0, NULL);
    g_autofree char *line = g_regex_replace_literal(spaces, text->str, -1, 0, " ", 0, NULL);
    fail(&database->failure, -1, "%s: %s", database->place ? database->place : "--db",
         g_strstrip(line));
    return false;
}

bool database_host_is_local(const char *host)
{
    struct in_addr address;
    return !host || !*host || *host == '/' || strcmp(host, "localhost") == 0 ||
           strcmp(host, "::1") == 0 ||
           (inet_pton(AF_INET, host, &address) == 1 &&
            ntohl(address.s_addr) >> 24 == IN_LOOPBACKNET);
}

/* A library would take part of such a password for the host or the port, and print that. */
static bool has_unescaped_password(const char *url)
{
    const char *authority = strstr(url, "://") + strlen("://");
    const char *last = strrchr(authority, '@');
    return last && authority + strcspn(authority, "@/?#") < last;
}

bool database_init(struct database *database, const char *url, const char *password,
                   enum database_access access)
{
    static const struct {
        const char *prefix;
        enum dialect dialect;
        const struct driver *driver;
    } schemes[] = {
        {"sqlite:", DIALECT_SQLITE, &sqlite_driver},
        {"postgresql://", DIALECT_POSTGRES, &postgres_driver},
        {"postgres://", DIALECT_POSTGRES, &postgres_driver},
        {"mysql://", DIALECT_MYSQL, &mysql_driver},
        {"mariadb://", DIALECT_MYSQL, &mysql_driver},
    };
    *database =
        (struct database){.access = access, .url = g_strdup(url), .password = g_strdup(password)};
    for (size_t i = 0; i < COUNT_OF(schemes) && !database->driver; i++) {
        if (g_str_has_prefix(url, schemes[i].prefix)) {
            database->driver = schemes[i].driver;
            database->dialect = schemes[i].dialect;
        }
    }
    if (!database->driver)
        return database_fail(database, "a URL is sqlite:FILE, postgresql://... or mysql://...");
    if (database->dialect != DIALECT_SQLITE && has_unescaped_password(url))
        return database_fail(database,
                             "in a URL, write @ as %40; and in its user or password, / as "
                             "%2F, ? as %3F and # as %23");
    database->prepared =
        g_hash_table_new_full(g_str_hash, g_str_equal, g_free, database->driver->unprepare);
    return database->driver->parse(database);
}

void database_disconnect(struct database *database)
{
    if (!database->connection)
        return;
    g_hash_table_remove_all(database->prepared);
    g_clear_pointer(&database->connection, database->driver->disconnect);
}

void database_free(struct database *database)
{
    database_disconnect(database);
    g_clear_pointer(&database->prepared, g_hash_table_unref);
    g_free(database->url);
    g_free(database->password);
    g_free(database->place);
}

bool database_connect(struct database *database)
{
    if (database->connection || database->driver->connect(database))
        return true;
    database_disconnect(database);
    return false;
}

static void *find_prepared(struct database *database, const char *text)
{
    void *prepared = g_hash_table_lookup(database->prepared, text);
    if (!prepared && (prepared = database->driver->prepare(database, text)))
        g_hash_table_insert(database->prepared, g_strdup(text), prepared);
    return prepared;
}

bool database_run(struct database *database, const struct statement *statement)
{
    void *prepared = NULL;
    if (database_connect(database) &&
        (statement->count == 0 || (prepared = find_prepared(database, statement->text))) &&
        database->driver->run(database, prepared, statement))
        return true;
    database_disconnect(database);
    return false;
}

bool database_begin(struct database *database)
{
    const struct driver *driver = database->driver;
    return database_run(database, &(struct statement){database->access == DATABASE_WRITE
                                                          ? driver->begin_write
                                                          : driver->begin_read});
}

bool database_commit(struct database *database)
{
    return database_run(database, &(struct statement){"COMMIT"});
}
