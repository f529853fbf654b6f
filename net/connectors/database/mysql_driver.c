/* MySQL and MariaDB, through libmariadb. */
#include "engine/values/real.h"
#include "net/connectors/database/driver.h"

#include <mysql.h>

#define DEFAULT_PORT 3306
#define CELL_USUAL 256
#define ANSWER_SECONDS 600 /* that a writer waits for one statement */

static GUri *parse_uri(const struct database *database)
{
    return g_uri_parse(database->url, G_URI_FLAGS_HAS_PASSWORD | G_URI_FLAGS_ENCODED_QUERY, NULL);
}

static GHashTable *parse_params(GUri *uri)
{
    const char *query = g_uri_get_query(uri);
    return g_uri_parse_params(query ? query : "", -1, "&", G_URI_PARAMS_NONE, NULL);
}

static bool are_known(GHashTable *params)
{
    const char *mode = g_hash_table_lookup(params, "sslmode");
    guint known = (guint)((mode != NULL) + g_hash_table_contains(params, "socket") +
                          g_hash_table_contains(params, "sslrootcert"));
    return known == g_hash_table_size(params) &&
           (!mode || strcmp(mode, "disable") == 0 || strcmp(mode, "verify-full") == 0);
}

static bool parse(struct database *database)
{
    g_autoptr(GUri) uri = parse_uri(database);
    g_autoptr(GHashTable) params = uri ? parse_params(uri) : NULL;
    if (!params || !are_known(params) || strlen(g_uri_get_path(uri)) < 2)
        return database_fail(database,
                             "the form is mysql://USER@HOST:PORT/DATABASE, and after a ? any of "
                             "socket=PATH, sslmode=disable|verify-full and sslrootcert=FILE");
    const char *socket = g_hash_table_lookup(params, "socket");
    int port = g_uri_get_port(uri);
    database->place = socket ? g_strdup_printf("mysql://%s?socket=%s", g_uri_get_path(uri), socket)
                             : g_strdup_printf("mysql://%s:%d%s", g_uri_get_host(uri),
                                               port > 0 ? port : DEFAULT_PORT, g_uri_get_path(uri));
    if (!database->password)
        database->password = g_strdup(g_uri_get_password(uri));
    return true;
}

static bool execute(struct database *database, const char *text)
{
    return mysql_query(database->connection, text) == 0 ||
           database_fail(database, mysql_error(database->connection));
}

static void set_options(const struct database *database, GHashTable *params, const char *host)
{
    MYSQL *connection = database->connection;
    const char *mode = g_hash_table_lookup(params, "sslmode");
    mysql_optionsv(connection, MYSQL_OPT_CONNECT_TIMEOUT, &(unsigned){DATABASE_CONNECT_SECONDS});
    mysql_optionsv(connection, MYSQL_OPT_LOCAL_INFILE, &(unsigned){0});
    mysql_optionsv(connection, MYSQL_SET_CHARSET_NAME, "utf8mb4");
    if (database->access == DATABASE_WRITE)
        mysql_optionsv(connection, MYSQL_OPT_READ_TIMEOUT, &(unsigned){ANSWER_SECONDS});
    if (mode ? strcmp(mode, "disable") == 0 : database_host_is_local(host))
        return;
    mysql_optionsv(connection, MYSQL_OPT_SSL_ENFORCE, &(my_bool){true});
    mysql_optionsv(connection, MYSQL_OPT_SSL_VERIFY_SERVER_CERT, &(my_bool){true});
    mysql_optionsv(connection, MYSQL_OPT_SSL_CA, g_hash_table_lookup(params, "sslrootcert"));
}

static bool connect_to(struct database *database)
{
    g_autoptr(GUri) uri = parse_uri(database);
    g_autoptr(GHashTable) params = parse_params(uri);
    const char *socket = g_hash_table_lookup(params, "socket");
    const char *host = socket || !*g_uri_get_host(uri) ? NULL : g_uri_get_host(uri);
    MYSQL *connection = database->connection = mysql_init(NULL);
    set_options(database, params, host);
    if (g_uri_get_port(uri) > 0 && !socket) /* or it takes localhost to mean a socket */
        mysql_optionsv(connection, MYSQL_OPT_PROTOCOL, &(unsigned){MYSQL_PROTOCOL_TCP});
    if (!mysql_real_connect(connection, host, g_uri_get_user(uri), database->password,
                            g_uri_get_path(uri) + 1, (unsigned)MAX(g_uri_get_port(uri), 0), socket,
                            CLIENT_FOUND_ROWS))
        return database_fail(database, mysql_error(connection));
    if (database->access != DATABASE_WRITE &&
        !execute(database, "SET SESSION TRANSACTION ISOLATION LEVEL REPEATABLE READ, READ ONLY"))
        return false;
    return database->access == DATABASE_QUERY ||
           execute(database, "SET time_zone = '+00:00', autocommit = 1, net_write_timeout = 3600,"
                             " sql_mode = 'STRICT_ALL_TABLES,NO_ENGINE_SUBSTITUTION'");
}

static void disconnect(void *connection)
{
    mysql_close(connection);
}

static void unprepare(void *prepared)
{
    mysql_stmt_close(prepared);
}

static void *prepare(struct database *database, const char *text)
{
    MYSQL_STMT *prepared = mysql_stmt_init(database->connection);
    if (prepared && mysql_stmt_prepare(prepared, text, strlen(text)) == 0)
        return prepared;
    database_fail(database,
                  prepared ? mysql_stmt_error(prepared) : mysql_error(database->connection));
    g_clear_pointer(&prepared, unprepare);
    return NULL;
}

static MYSQL_BIND bind_value(GStringChunk *texts, const hotshelf_value *value)
{
    if (value->type == HOTSHELF_NULL)
        return (MYSQL_BIND){.buffer_type = MYSQL_TYPE_NULL};
    if (value->type == HOTSHELF_INTEGER)
        return (MYSQL_BIND){.buffer_type = MYSQL_TYPE_LONGLONG, .buffer = (void *)&value->integer};
    if (value->type == HOTSHELF_REAL)
        return (MYSQL_BIND){.buffer_type = MYSQL_TYPE_DOUBLE, .buffer = (void *)&value->real};
    struct bytes text =
        value->type == HOTSHELF_DECIMAL
            ? bytes_of(g_string_chunk_insert(texts, decimal_text(value->decimal).text))
            : (struct bytes){value->bytes.data, value->bytes.size};
    return (MYSQL_BIND){.buffer_type = MYSQL_TYPE_STRING,
                        .buffer = (void *)(text.size ? text.data : ""),
                        .buffer_length = text.size};
}

/* Where one column of a result arrives. */
struct landing {
    char usual[CELL_USUAL];
    double real;
    char *longer;
    unsigned long size;
    my_bool is_null;
};

static bool read_cell(MYSQL_STMT *prepared, unsigned column, const MYSQL_FIELD *field,
                      struct landing *landing, struct cell *cell)
{
    *cell = (struct cell){{landing->usual, landing->size},
                          IS_NUM(field->type) && field->type != MYSQL_TYPE_TIMESTAMP};
    if (landing->is_null) {
        cell->text = (struct bytes){0};
    } else if (field->type == MYSQL_TYPE_DOUBLE) {
        cell->text.size = g_strlcpy(landing->usual, real_text(landing->real).text, CELL_USUAL);
    } else if (landing->size > CELL_USUAL) {
        cell->text.data = landing->longer = g_realloc(landing->longer, landing->size);
        MYSQL_BIND whole = {.buffer_type = MYSQL_TYPE_STRING,
                            .buffer = landing->longer,
                            .buffer_length = landing->size};
        return mysql_stmt_fetch_column(prepared, &whole, column, 0) == 0;
    }
    return true;
}

static bool fetch_all(struct database *database, MYSQL_STMT *prepared, const MYSQL_FIELD *fields,
                      struct landing *landings, const struct statement *statement)
{
    unsigned width = mysql_stmt_field_count(prepared);
    const char **names = g_newa(const char *, width);
    struct cell *cells = g_newa(struct cell, width);
    MYSQL_BIND *binds = g_newa(MYSQL_BIND, width);
    for (unsigned i = 0; i < width; i++) {
        bool is_real = fields[i].type == MYSQL_TYPE_DOUBLE;
        names[i] = fields[i].name;
        binds[i] = (MYSQL_BIND){.buffer_type = is_real ? MYSQL_TYPE_DOUBLE : MYSQL_TYPE_STRING,
                                .buffer = is_real ? (void *)&landings[i].real : landings[i].usual,
                                .buffer_length = CELL_USUAL,
                                .length = &landings[i].size,
                                .is_null = &landings[i].is_null};
    }
    int result = (uint8_t)mysql_stmt_bind_result(prepared, binds);
    while (result == 0 &&
           ((result = mysql_stmt_fetch(prepared)) == 0 || result == MYSQL_DATA_TRUNCATED)) {
        result = 0;
        for (unsigned i = 0; i < width && result == 0; i++)
            result = !read_cell(prepared, i, &fields[i], &landings[i], &cells[i]);
        if (result == 0 && statement->visit &&
            !statement->visit(&(struct result_row){names, cells, width}, statement->context))
            return database_fail(database, "the rest of the result was not read");
    }
    return result == MYSQL_NO_DATA || database_fail(database, mysql_stmt_error(prepared));
}

static bool run_prepared(struct database *database, MYSQL_STMT *prepared,
                         const struct statement *statement)
{
    g_autoptr(GStringChunk) texts = g_string_chunk_new(KIB);
    g_autofree MYSQL_BIND *binds = g_new(MYSQL_BIND, statement->count);
    for (size_t i = 0; i < statement->count; i++)
        binds[i] = bind_value(texts, &statement->values[i]);
    if ((binds && mysql_stmt_bind_param(prepared, binds)) || mysql_stmt_execute(prepared))
        return database_fail(database, mysql_stmt_error(prepared));
    database->changed = (int64_t)mysql_stmt_affected_rows(prepared);
    MYSQL_RES *columns = mysql_stmt_result_metadata(prepared);
    if (!columns)
        return true;
    unsigned width = mysql_num_fields(columns);
    g_autofree struct landing *landings = g_new0(struct landing, width);
    bool is_well = fetch_all(database, prepared, mysql_fetch_fields(columns), landings, statement);
    for (unsigned i = 0; i < width; i++)
        g_free(landings[i].longer);
    mysql_free_result(columns);
    return is_well;
}

static bool run(struct database *database, void *kept, const struct statement *statement)
{
    if (!kept && !statement->visit) /* MySQL cannot prepare all such statements */
        return execute(database, statement->text);
    MYSQL_STMT *prepared = kept ? kept : prepare(database, statement->text);
    bool is_well = prepared && run_prepared(database, prepared, statement);
    if (prepared && !kept)
        unprepare(prepared);
    return is_well;
}

const struct driver mysql_driver = {
    .parse = parse,
    .connect = connect_to,
    .disconnect = disconnect,
    .prepare = prepare,
    .run = run,
    .unprepare = unprepare,
    .begin_write = "START TRANSACTION",
    .begin_read = "START TRANSACTION WITH CONSISTENT SNAPSHOT",
};
