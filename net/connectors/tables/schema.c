#include "net/connectors/tables/schema.h"

#include "engine/values/units.h"
#include "net/toolkit/decoded.h"

/* clang-format off */
#define USER {"user_id", SQL_NAME, IS_PERSON}
#define MEMBER {"member", SQL_NAME, IS_PERSON}
#define COUPON {"coupon", SQL_NAME, IS_COUPON}
#define REMOVED {"removed_at", SQL_TIME}
#define FOLLOWED REMOVED, {"change_id", SQL_INTEGER}, {"shard", SQL_INTEGER}

static const struct column kinds[] = {
    {"kind", SQL_NAME},
    {"paused", SQL_WORD},
    {"level", SQL_WORD, .keyword = "LEVEL"},
    {"ttl_ms", SQL_DURATION, .keyword = "TTL"},
    {"on_expire", SQL_WORD, .keyword = "ONEXPIRE"},
    {"blocks", SQL_TEXT, .keyword = "BLOCKS"},
    {"priority", SQL_INTEGER, .keyword = "PRIORITY"},
    {"keep_ms", SQL_DURATION, .keyword = "KEEP"},
    {"sync", SQL_WORD, .keyword = "SYNC"},
    {"rate", SQL_INTEGER, .keyword = "RATE"},
    {"quiet_ms", SQL_DURATION, .keyword = "QUIET"},
    {"settle_ms", SQL_DURATION, .keyword = "SETTLE"},
    FOLLOWED,
};

static const struct column kind_nodes[] = {{"kind", SQL_NAME}, {"nodes", SQL_TEXT}, FOLLOWED};

static const struct column todos[] = {
    USER,
    {"kind", SQL_NAME},
    {"ref", SQL_NAME},
    {"created_at", SQL_TIME, .keyword = "CREATED"},
    {"state", SQL_WORD, .keyword = "STATE"},
    {"level", SQL_WORD, .keyword = "LEVEL"},
    {"priority", SQL_INTEGER, .keyword = "PRIORITY"},
    {"starts_at", SQL_TIME, .keyword = "START"},
    {"due_at", SQL_TIME, .keyword = "DUE"},
    {"data", SQL_TEXT, .keyword = "DATA"},
    {"version", SQL_INTEGER, .keyword = "VERSION"},
    {"ended_at", SQL_TIME, .keyword = "ENDED"},
    {"reason", SQL_TEXT, .keyword = "REASON"},
    {"forget_at", SQL_TIME, .keyword = "FORGET"},
    {"escalated", SQL_INTEGER},
    {"base_level", SQL_WORD, .keyword = "BASELEVEL"},
    FOLLOWED,
    {"arrival", SQL_INTEGER, IS_KEPT},
};

static const struct column coupons[] = {
    COUPON,
    {"paused", SQL_WORD},
    {"owner", SQL_NAME},
    {"stock_is_set", SQL_INTEGER},
    {"retired", SQL_INTEGER},
    {"expiring_at", SQL_TIME},
    {"stock", SQL_INTEGER, .keyword = "STOCK"},
    {"type", SQL_WORD, .keyword = "TYPE"},
    {"amount", SQL_INTEGER, .keyword = "AMOUNT"},
    {"percent", SQL_DECIMAL, .keyword = "PERCENT"},
    {"cap", SQL_INTEGER, .keyword = "CAP"},
    {"min_spend", SQL_INTEGER, .keyword = "MINSPEND"},
    {"per_user", SQL_INTEGER, .keyword = "PERUSER"},
    {"per_day", SQL_INTEGER, .keyword = "PERDAY"},
    {"day_stock", SQL_INTEGER, .keyword = "DAYSTOCK"},
    {"zone", SQL_NAME, .keyword = "ZONE"},
    {"starts_at", SQL_TIME, .keyword = "START"},
    {"ends_at", SQL_TIME, .keyword = "END"},
    {"valid_ms", SQL_DURATION, .keyword = "VALID"},
    {"on_refund", SQL_WORD, .keyword = "ONREFUND"},
    {"priority", SQL_INTEGER, .keyword = "PRIORITY"},
    {"keep_ms", SQL_DURATION, .keyword = "KEEP"},
    {"data", SQL_TEXT, .keyword = "DATA"},
    {"audience", SQL_WORD, .keyword = "AUDIENCE"},
    {"stack", SQL_NAME, .keyword = "STACK"},
    FOLLOWED,
};

static const struct column stock[] = {
    COUPON,
    {"issued", SQL_INTEGER},
    {"held", SQL_INTEGER},
    {"used", SQL_INTEGER},
    {"last_day", SQL_DATE},
    {"last_day_ends_at", SQL_TIME},
    {"last_day_issued", SQL_INTEGER},
    FOLLOWED,
};

/* An import can use an id again once its grant has left, so it takes all this to name a grant. */
#define GRANT USER, {"grant_id", SQL_INTEGER, .keyword = "GRANT"}, COUPON, {"claimed_at", SQL_TIME, .keyword = "CLAIMED"}

static const struct column grants[] = {
    GRANT,
    {"state", SQL_WORD, .keyword = "STATE"},
    {"expires_at", SQL_TIME, .keyword = "EXPIRES"},
    {"order_id", SQL_NAME, .keyword = "ORDER"},
    {"held_until", SQL_TIME, .keyword = "UNTIL"},
    {"ended_at", SQL_TIME, .keyword = "ENDED"},
    {"request_id", SQL_NAME, .keyword = "ID"},
    FOLLOWED,
};

static const struct column refunds[] = {
    GRANT, {"order_id", SQL_NAME}, {"refunded_at", SQL_TIME}, FOLLOWED,
};

static const struct column limits[] = {
    USER, COUPON, {"claims", SQL_INTEGER}, {"last_day", SQL_DATE}, {"last_day_claims", SQL_INTEGER},
    FOLLOWED,
};

static const struct column forgotten_grants[] = {
    GRANT, {"request_id", SQL_NAME, .keyword = "ID"}, FOLLOWED,
};

static const struct column blocks[] = {USER, {"ends_at", SQL_TIME}, FOLLOWED};

static const struct column boards[] = {
    {"board", SQL_NAME},
    {"metrics", SQL_TEXT},
    {"formula", SQL_TEXT, .keyword = "SCORE"},
    {"sort_order", SQL_WORD, .keyword = "ORDER"},
    {"ties", SQL_WORD, .keyword = "TIES"},
    {"scale", SQL_INTEGER, .keyword = "SCALE"},
    {"period_unit", SQL_WORD, .keyword = "PERIOD"},
    {"zone", SQL_NAME, .keyword = "ZONE"},
    {"grace_ms", SQL_DURATION, .keyword = "GRACE"},
    {"keep_periods", SQL_INTEGER, .keyword = "KEEP"},
    {"starts_ms", SQL_DURATION, .keyword = "STARTS"},
    FOLLOWED,
};

static const struct column bans[] = {{"board", SQL_NAME}, MEMBER, FOLLOWED};

static const struct column periods[] = {
    {"board", SQL_NAME}, {"period", SQL_NAME}, {"state", SQL_WORD}, {"ends_at", SQL_TIME},
    {"members", SQL_INTEGER}, {"formula", SQL_TEXT}, REMOVED,
};

static const struct column board_rows[] = {
    {"board", SQL_NAME}, {"period", SQL_NAME}, MEMBER, {"place", SQL_INTEGER},
    {"list_order", SQL_INTEGER}, {"score", SQL_DECIMAL}, {"group_name", SQL_NAME},
    {"metrics", SQL_JSON},
};

static const struct column scopes[] = {
    COUPON, {"part", SQL_WORD}, {"store", SQL_NAME}, {"product", SQL_NAME},
};

static const struct column sorted_sets[] = {{"set_name", SQL_NAME}, {"expires_at", SQL_TIME}};

static const struct column sorted_set_members[] = {
    {"set_name", SQL_NAME}, {"member", SQL_NAME}, {"score", SQL_REAL}, {"is_infinite", SQL_INTEGER},
};

static const struct column copies[] = {
    {"what", SQL_WORD}, {"name", SQL_NAME}, {"period", SQL_NAME}, {"digest", SQL_INTEGER},
    {"copied_at", SQL_TIME},
};

static const struct column shards[] = {
    {"shard", SQL_INTEGER}, {"log_id", SQL_INTEGER}, {"change_id", SQL_INTEGER},
    {"settled_id", SQL_INTEGER}, {"has_gap", SQL_INTEGER}, {"last_move", SQL_INTEGER},
    {"catalog_version", SQL_INTEGER}, {"slots", SQL_TEXT},
};

/* In the order of struct mirror_state, after the key. */
static const struct column mirror[] = {
    {"id", SQL_INTEGER},
    {"consumer", SQL_NAME},
    {"schema_version", SQL_INTEGER},
    {"commits", SQL_INTEGER},
    {"tables_copied", SQL_INTEGER},
    {"copying_rows", SQL_INTEGER},
    {"arrivals", SQL_INTEGER},
    {"last_grant", SQL_INTEGER},
    {"last_ticket", SQL_INTEGER},
    {"last_event", SQL_INTEGER},
    {"changed_at", SQL_TIME},
    {"caught_up_at", SQL_TIME},
};

#define TABLE(columns, keys, own) TABLE_PREFIX #columns, columns, COUNT_OF(columns), keys, COUNT_OF(columns) - (own)

const struct table tables[TABLES] = {
    [MIRROR_KINDS] = {TABLE(kinds, 1, 2)},
    [MIRROR_KIND_NODES] = {TABLE(kind_nodes, 1, 2)},
    [MIRROR_TODOS] = {TABLE(todos, 4, 3), {"kind"}},
    [MIRROR_COUPONS] = {TABLE(coupons, 1, 2)},
    [MIRROR_STOCK] = {TABLE(stock, 1, 2)},
    [MIRROR_GRANTS] = {TABLE(grants, 4, 2), {"coupon", "order_id"}},
    [MIRROR_REFUNDS] = {TABLE(refunds, 5, 2), {"coupon", "order_id"}},
    [MIRROR_LIMITS] = {TABLE(limits, 2, 2), {"coupon"}},
    [MIRROR_FORGOTTEN_GRANTS] = {TABLE(forgotten_grants, 4, 2), {"coupon"}},
    [MIRROR_BLOCKS] = {TABLE(blocks, 1, 2)},
    [MIRROR_BOARDS] = {TABLE(boards, 1, 2)},
    [MIRROR_BANS] = {TABLE(bans, 2, 2), {"member"}},
    [MIRROR_PERIODS] = {TABLE(periods, 2, 0)},
    [MIRROR_BOARD_ROWS] = {TABLE(board_rows, 3, 0), {"member, board", "board, period, list_order"}},
    [TABLE_SCOPES] = {TABLE(scopes, 4, 0)},
    [TABLE_SORTED_SETS] = {TABLE(sorted_sets, 1, 0)},
    [TABLE_SORTED_SET_MEMBERS] = {TABLE(sorted_set_members, 2, 0)},
    [TABLE_COPIES] = {TABLE(copies, 3, 0)},
    [TABLE_SHARDS] = {TABLE(shards, 1, 0)},
    [TABLE_MIRROR] = {TABLE(mirror, 1, 0)},
};

/*
 * Names compare byte by byte. They have room for 512 bytes in base64, and the suffix of what has been
 * dropped, and three of them fit in a key.
 */
static const char *const type_names[SQL_TYPES][DIALECTS] = {
    [SQL_NAME] = {"TEXT", "text COLLATE \"C\"", "VARBINARY(768)"},
    [SQL_TEXT] = {"TEXT", "text", "TEXT"},
    [SQL_WORD] = {"TEXT", "text", "VARCHAR(16)"},
    [SQL_JSON] = {"TEXT", "json", "TEXT"},
    [SQL_INTEGER] = {"INTEGER", "bigint", "BIGINT"},
    [SQL_DURATION] = {"INTEGER", "bigint", "BIGINT"},
    [SQL_TIME] = {"DATETIME", "timestamptz(3)", "DATETIME(3)"},
    [SQL_DATE] = {"DATE", "date", "DATE"},
    [SQL_DECIMAL] = {"NUMERIC", "numeric", "DECIMAL(25, 6)"},
    [SQL_REAL] = {"REAL", "double precision", "DOUBLE"},
};
/* clang-format on */

size_t table_column(const struct table *table, const char *name)
{
    size_t column = 0;
    while (column < table->width && strcmp(table->columns[column].name, name) != 0)
        column++;
    INVARIANT(column < table->width);
    return column;
}

static bool create_index(struct database *database, const struct table *table, const char *columns)
{
    g_autofree char *text =
        g_strdup_printf("CREATE INDEX IF NOT EXISTS %s_by_%.*s ON %s (%s)%s", table->name,
                        (int)strcspn(columns, ","), columns, table->name, columns,
                        strcmp(columns, "order_id") == 0 ? " WHERE order_id IS NOT NULL" : "");
    return database_run(database, &(struct statement){text});
}

/* MySQL has no CREATE INDEX IF NOT EXISTS, so its indexes are part of the table's statement. */
static bool create_table(struct database *database, const struct table *table)
{
    static const char *const endings[DIALECTS] = {
        " WITHOUT ROWID", "",
        " ENGINE InnoDB ROW_FORMAT DYNAMIC CHARSET utf8mb4 COLLATE utf8mb4_bin"};
    bool is_mysql = database->dialect == DIALECT_MYSQL;
    g_autoptr(GString) text = g_string_new("");
    g_string_printf(text, "CREATE TABLE IF NOT EXISTS %s (", table->name);
    for (size_t i = 0; i < table->width; i++)
        g_string_append_printf(text, "\n    %s %s%s,", table->columns[i].name,
                               type_names[table->columns[i].type][database->dialect],
                               i < table->keys ? " NOT NULL" : "");
    for (const char *const *index = table->indexes; *index && is_mysql; index++)
        g_string_append_printf(text, "\n    KEY (%s),", *index);
    for (size_t i = 0; i < table->keys; i++)
        g_string_append_printf(text, "%s%s", i ? ", " : "\n    PRIMARY KEY (",
                               table->columns[i].name);
    g_string_append_printf(text, ")\n)%s", endings[database->dialect]);
    bool is_well = database_run(database, &(struct statement){text->str});
    for (const char *const *index = table->indexes; *index && !is_mysql && is_well; index++)
        is_well = create_index(database, table, *index);
    return is_well;
}

static bool create_tables(struct database *database)
{
    static const char *const first_row[DIALECTS] = {
        "INSERT OR IGNORE INTO hotshelf_mirror (id, commits) VALUES (1, 0)",
        "INSERT INTO hotshelf_mirror (id, commits) VALUES (1, 0) ON CONFLICT DO NOTHING",
        "INSERT IGNORE INTO hotshelf_mirror (id, commits) VALUES (1, 0)",
    };
    for (const struct table *table = tables; table < tables + TABLES; table++)
        if (!create_table(database, table))
            return false;
    return database_run(database, &(struct statement){first_row[database->dialect]});
}

static bool take_number(const struct result_row *row, void *number)
{
    return !row->cells[0].text.data || parse_integer(row->cells[0].text, number);
}

/* Runs a statement if the table has that column, or if it has not. */
static bool run_if(struct database *database, const struct table *table, const char *column,
                   bool is_there, const char *text)
{
    static const char *const count_columns[DIALECTS] = {
        "SELECT count(*) FROM pragma_table_info(?) WHERE name = ?",
        ("SELECT count(*) FROM pg_attribute"
         " WHERE attrelid = to_regclass(CAST(? AS text)) AND attname = CAST(? AS text)"),
        ("SELECT count(*) FROM information_schema.columns"
         " WHERE table_schema = DATABASE() AND table_name = ? AND column_name = ?"),
    };
    int64_t count = 0;
    return database_run(database, &(struct statement){count_columns[database->dialect],
                                                      DATABASE_VALUES(typed_word(table->name),
                                                                      typed_word(column)),
                                                      take_number, &count}) &&
           ((count > 0) != is_there || database_run(database, &(struct statement){text}));
}

static bool add_number(struct database *database, const struct table *table, const char *column)
{
    g_autofree char *text =
        g_strdup_printf("ALTER TABLE %s ADD COLUMN %s %s DEFAULT 0", table->name, column,
                        type_names[SQL_INTEGER][database->dialect]);
    return run_if(database, table, column, false, text);
}

static bool drop_column(struct database *database, const struct table *table, const char *column)
{
    g_autofree char *text = g_strdup_printf("ALTER TABLE %s DROP COLUMN %s", table->name, column);
    return run_if(database, table, column, true, text);
}

/*
 * The lone server becomes shard 0, and its position moves to hotshelf_shards. A connector that is
 * at work is fenced off first. MySQL commits each step by itself, so each looks for what is done.
 */
static bool add_shards(struct database *database)
{
    const struct table *own = &tables[TABLE_MIRROR];
    bool is_well =
        database_run(database,
                     &(struct statement){"UPDATE hotshelf_mirror SET commits = commits + 1"}) &&
        create_table(database, &tables[TABLE_SHARDS]) &&
        add_number(database, &tables[TABLE_SHARDS], "has_gap");
    for (const struct table *table = tables; table_is_followed(table) && is_well; table++)
        is_well = add_number(database, table, "shard");
    g_autofree char *move_position = g_strconcat(
        database->dialect == DIALECT_POSTGRES ? "INSERT" : "REPLACE",
        " INTO hotshelf_shards"
        " (shard, log_id, change_id, settled_id, has_gap, last_move, catalog_version)"
        " SELECT 0, 0, change_id, settled_id, 0, 0, 0 FROM hotshelf_mirror WHERE change_id > 0",
        NULL);
    return is_well && run_if(database, own, "change_id", true, move_position) &&
           drop_column(database, own, "change_id") && drop_column(database, own, "settled_id");
}

/*
 * Each takes the schema from the version of its position to the next. Never change a released one.
 * The first makes the tables as they are today, which the others must leave as they are.
 */
static bool (*const migrations[SCHEMA_VERSION])(struct database *) = {create_tables, add_shards};

bool schema_migrate(struct database *database, int64_t version)
{
    for (; version < SCHEMA_VERSION; version++)
        if (!database_begin(database) || !migrations[version](database) ||
            !DATABASE_RUN(database, "UPDATE hotshelf_mirror SET schema_version = ?",
                          hotshelf_arg_integer(version + 1)) ||
            !database_commit(database))
            return false;
    return true;
}

bool schema_read_version(struct database *database, int64_t *version)
{
    static const char *const count_tables[DIALECTS] = {
        "SELECT count(*) FROM sqlite_master WHERE name = 'hotshelf_mirror'",
        "SELECT count(to_regclass('hotshelf_mirror'))",
        ("SELECT count(*) FROM information_schema.tables"
         " WHERE table_schema = DATABASE() AND table_name = 'hotshelf_mirror'"),
    };
    int64_t found = *version = 0;
    return database_run(database, &(struct statement){count_tables[database->dialect],
                                                      .visit = take_number, &found}) &&
           (!found ||
            database_run(database, &(struct statement){"SELECT schema_version FROM hotshelf_mirror",
                                                       .visit = take_number, version}));
}
