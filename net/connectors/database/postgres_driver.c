#include "engine/values/real.h"
#include "net/connectors/database/driver.h"

#include <libpq-fe.h>

#define SYSTEM_CERTIFICATES "/etc/ssl/certs/ca-certificates.crt"

/* The numbers of built-in types, which never change. */
enum { OID_BOOL = 16, OID_BYTEA, OID_INT8 = 20, OID_INT2, OID_INT4 = 23 };
enum { OID_FLOAT4 = 700, OID_FLOAT8, OID_NUMERIC = 1700 };

G_DEFINE_AUTOPTR_CLEANUP_FUNC(PQconninfoOption, PQconninfoFree)
G_DEFINE_AUTOPTR_CLEANUP_FUNC(PGresult, PQclear)

/* What the URL says, or else libpq's environment variable. */
static const char *option_of(const PQconninfoOption *option, const char *keyword)
{
    while (strcmp(option->keyword, keyword) != 0)
        option++;
    const char *value = option->val ? option->val : option->envvar ? getenv(option->envvar) : NULL;
    return value ? value : "";
}

static bool parse(struct database *database)
{
    g_autoptr(PQconninfoOption) options = PQconninfoParse(database->url, NULL);
    if (!options)
        return database_fail(database, "libpq cannot read this URL; its form is "
                                       "postgresql://USER@HOST:PORT/DATABASE?KEY=VALUE&...");
    const char *port = option_of(options, "port");
    database->place = g_strdup_printf("postgresql://%s%s%s/%s", option_of(options, "host"),
                                      *port ? ":" : "", port, option_of(options, "dbname"));
    if (!database->password && *option_of(options, "password"))
        database->password = g_strdup(option_of(options, "password"));
    return true;
}

static bool fail_as_told(struct database *database, const PGresult *result)
{
    const char *cause = PQresultErrorField(result, PG_DIAG_MESSAGE_PRIMARY); /* it quotes no row */
    return database_fail(database, cause ? cause : PQerrorMessage(database->connection));
}

static bool execute(struct database *database, const char *text)
{
    g_autoptr(PGresult) result = PQexec(database->connection, text);
    ExecStatusType status = PQresultStatus(result);
    return status == PGRES_COMMAND_OK || status == PGRES_TUPLES_OK ||
           fail_as_told(database, result);
}

static void ignore_notice(void *context, const char *text)
{
    (void)context, (void)text;
}

/*
 * The mirror's statements are written for its indexes. A planner whose statistics are older than a
 * large copy would read a whole table for each page, so it is left no such choice.
 * A change is acknowledged once it is committed, so that must not come before the disk has it.
 */
static bool set_session(struct database *database)
{
    const char *encoding = PQparameterStatus(database->connection, "server_encoding");
    if (database->access == DATABASE_QUERY)
        return execute(database, "SET DateStyle = ISO; SET extra_float_digits = 3");
    if (g_strcmp0(encoding, "UTF8") != 0 && g_strcmp0(encoding, "SQL_ASCII") != 0)
        return database_fail(database, "its encoding cannot hold every name; create it with UTF8");
    return execute(database, "SET DateStyle = ISO; SET extra_float_digits = 3; SET TimeZone = UTC;"
                             "SET plan_cache_mode = force_generic_plan; SET jit = off;"
                             "SET enable_seqscan = off; SET enable_bitmapscan = off;"
                             "SET enable_sort = off; SET max_parallel_workers_per_gather = 0;"
                             "SELECT set_config('synchronous_commit', 'on', false)"
                             " WHERE current_setting('synchronous_commit') = 'off'");
}

static bool connect_to(struct database *database)
{
    g_autoptr(PQconninfoOption) options = PQconninfoParse(database->url, NULL);
    bool is_local = database_host_is_local(option_of(options, "host")) &&
                    database_host_is_local(option_of(options, "hostaddr"));
    bool verifies = !is_local && !*option_of(options, "sslmode");
    const char *const settings[][2] = {
        {"connect_timeout", G_STRINGIFY(DATABASE_CONNECT_SECONDS)},
        {"keepalives_idle", "30"},
        {"keepalives_interval", "10"},
        {"tcp_user_timeout", "60000"},
        {"fallback_application_name", "hotshelf"},
        {"sslmode", verifies ? "verify-full" : NULL},
        {"sslrootcert",
         verifies && !*option_of(options, "sslrootcert") ? SYSTEM_CERTIFICATES : NULL},
        {"dbname", database->url}, /* what it says takes the place of those before */
        {"password", database->password},
        {"client_encoding", "UTF8"},
    };
    const char *keywords[COUNT_OF(settings) + 1] = {0};
    const char *values[COUNT_OF(settings) + 1] = {0};
    for (size_t i = 0; i < COUNT_OF(settings); i++) {
        keywords[i] = settings[i][0];
        values[i] = settings[i][1];
    }
    database->connection = PQconnectdbParams(keywords, values, true);
    if (PQstatus(database->connection) != CONNECTION_OK)
        return fail_as_told(database, NULL);
    PQsetNoticeProcessor(database->connection, ignore_notice, NULL);
    return set_session(database);
}

static void disconnect(void *connection)
{
    PQfinish(connection);
}

/* Gives the statement's name. */
static void *prepare(struct database *database, const char *text)
{
    g_autoptr(GString) numbered = g_string_new("");
    for (uint32_t count = 0; *text; text++) {
        if (*text == '?')
            g_string_append_printf(numbered, "$%u", ++count);
        else
            g_string_append_c(numbered, *text);
    }
    g_autofree char *name = g_strdup_printf("s%u", g_hash_table_size(database->prepared));
    g_autoptr(PGresult) result = PQprepare(database->connection, name, numbered->str, 0, NULL);
    if (PQresultStatus(result) == PGRES_COMMAND_OK)
        return g_steal_pointer(&name);
    fail_as_told(database, result);
    return NULL;
}

static const char *text_of(GStringChunk *texts, const hotshelf_value *value)
{
    switch (value->type) {
    case HOTSHELF_INTEGER:
        return g_string_chunk_insert(texts, decimal_text((hotshelf_decimal){value->integer}).text);
    case HOTSHELF_DECIMAL:
        return g_string_chunk_insert(texts, decimal_text(value->decimal).text);
    case HOTSHELF_REAL:
        return g_string_chunk_insert(texts, real_text(value->real).text);
    case HOTSHELF_BYTES:
        return g_string_chunk_insert_len(texts, value->bytes.size ? value->bytes.data : "",
                                         (gssize)value->bytes.size);
    default:
        return NULL;
    }
}

static bool send_statement(PGconn *connection, const char *name, const struct statement *statement)
{
    if (!name) /* unlike PQsendQuery(), this takes only one statement */
        return PQsendQueryParams(connection, statement->text, 0, NULL, NULL, NULL, NULL, 0);
    g_autoptr(GStringChunk) texts = g_string_chunk_new(64 * KIB);
    g_autoptr(GPtrArray) values = g_ptr_array_sized_new((guint)statement->count);
    for (size_t i = 0; i < statement->count; i++)
        g_ptr_array_add(values, (void *)text_of(texts, &statement->values[i]));
    return PQsendQueryPrepared(connection, name, (int)values->len,
                               (const char *const *)values->pdata, NULL, NULL, 0);
}

static struct cell read_cell(const PGresult *result, int column, GPtrArray *decoded)
{
    if (PQgetisnull(result, 0, column))
        return (struct cell){0};
    struct bytes text = {PQgetvalue(result, 0, column), (size_t)PQgetlength(result, 0, column)};
    Oid type = PQftype(result, column);
    if (type == OID_BOOL)
        return (struct cell){bytes_of(text.data[0] == 't' ? "1" : "0"), true};
    if (type == OID_BYTEA) {
        unsigned char *bytes = PQunescapeBytea((const unsigned char *)text.data, &text.size);
        g_ptr_array_add(decoded, bytes);
        text.data = (const char *)bytes;
    }
    return (struct cell){text, type == OID_INT2 || type == OID_INT4 || type == OID_INT8 ||
                                   type == OID_FLOAT4 || type == OID_FLOAT8 || type == OID_NUMERIC};
}

static bool visit_row(const PGresult *result, const struct statement *statement, GPtrArray *decoded)
{
    size_t width = (size_t)PQnfields(result);
    const char **names = g_newa(const char *, width);
    struct cell *cells = g_newa(struct cell, width);
    g_ptr_array_set_size(decoded, 0);
    for (size_t i = 0; i < width; i++) {
        names[i] = PQfname(result, (int)i);
        cells[i] = read_cell(result, (int)i, decoded);
    }
    return statement->visit(&(struct result_row){names, cells, width}, statement->context);
}

static bool run(struct database *database, void *name, const struct statement *statement)
{
    PGconn *connection = database->connection;
    if (!send_statement(connection, name, statement) || !PQsetSingleRowMode(connection))
        return fail_as_told(database, NULL);
    g_autoptr(GPtrArray) decoded = g_ptr_array_new_with_free_func(PQfreemem);
    for (;;) {
        g_autoptr(PGresult) result = PQgetResult(connection);
        if (!result)
            return true;
        ExecStatusType status = PQresultStatus(result);
        if (status == PGRES_COMMAND_OK || status == PGRES_TUPLES_OK)
            database->changed = g_ascii_strtoll(PQcmdTuples(result), NULL, 10);
        else if (status != PGRES_SINGLE_TUPLE)
            return fail_as_told(database, result);
        else if (statement->visit && !visit_row(result, statement, decoded))
            return database_fail(database, "the rest of the result was not read");
    }
}

const struct driver postgres_driver = {
    .parse = parse,
    .connect = connect_to,
    .disconnect = disconnect,
    .prepare = prepare,
    .run = run,
    .unprepare = g_free,
    .begin_write = "BEGIN ISOLATION LEVEL READ COMMITTED",
    .begin_read = "BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY",
};
