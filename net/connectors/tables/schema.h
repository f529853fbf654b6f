/* The mirror's tables. docs/sql-schema.md describes them, and a test holds the two together. */
#pragma once

#include "engine/values/mirror_table.h"
#include "net/connectors/database/database.h"

#define SCHEMA_VERSION 2
#define TABLE_PREFIX "hotshelf_"

/* A refund is on the server for as long as its grant is, which its own row does not show. */
#define OF_LIVE_GRANTS                                                                             \
    "EXISTS (SELECT 1 FROM hotshelf_grants g WHERE g.user_id = hotshelf_refunds.user_id AND "      \
    "g.grant_id = hotshelf_refunds.grant_id AND g.coupon = hotshelf_refunds.coupon AND "           \
    "g.claimed_at = hotshelf_refunds.claimed_at AND g.removed_at IS NULL)"

/* Coupons that a COUPON.EXPIRE is still at work on. */
#define EXPIRING_COUPONS "WHERE expiring_at IS NOT NULL AND removed_at IS NULL"

enum column_type {
    SQL_NAME, /* up to 512 bytes. This and the next are escaped as sql_values.h says */
    SQL_TEXT,
    SQL_WORD, /* one of a few */
    SQL_JSON,
    SQL_INTEGER,
    SQL_DURATION, /* in milliseconds */
    SQL_TIME,
    SQL_DATE,
    SQL_DECIMAL,
    SQL_REAL,
    SQL_TYPES,
};

enum column_flag {
    IS_PERSON = 1 << 0, /* USER.ERASE deletes the rows that have the name here */
    IS_COUPON = 1 << 1,
    IS_KEPT = 1 << 2, /* an update leaves it as it was, unless the row had been removed */
};

struct column {
    const char *name;
    enum column_type type;
    uint32_t flags;
    const char *keyword; /* by which a restore gives it to the table's command */
};

struct table {
    const char *name;
    const struct column *columns;
    size_t width;
    size_t keys;   /* so many columns come first, and are the primary key */
    size_t shared; /* so many are the server's. Then come any change_id, shard and arrival */
    const char *indexes[3];
};

/* These follow the tables of enum mirror_table. */
enum {
    TABLE_SCOPES = MIRROR_TABLES,
    TABLE_SORTED_SETS,
    TABLE_SORTED_SET_MEMBERS,
    TABLE_COPIES,
    TABLE_SHARDS,
    TABLE_MIRROR,
    TABLES,
};

extern const struct table tables[TABLES];

/* Whether the topic carries each change of it. Such a table has removed_at and change_id. */
static inline bool table_is_followed(const struct table *table)
{
    return table < &tables[MIRROR_PERIODS];
}

/* The column of that name must exist. */
size_t table_column(const struct table *table, const char *name);

/* Zero if the database has no mirror. */
bool schema_read_version(struct database *database, int64_t *version);

/* Runs the migrations that come after that version. Each may safely be cut off and run again. */
bool schema_migrate(struct database *database, int64_t version);
