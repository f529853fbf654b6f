/* The tables in which mirrors get the data: see engine/domains/events/model/changes.h. */
#pragma once

#include <stdbool.h>

/* These numbers are stored. net/connectors/tables/schema.c names each table's columns. */
enum mirror_table {
    MIRROR_KINDS,
    MIRROR_KIND_NODES, /* apart, as a kind's two longest lists would not fit in one event */
    MIRROR_TODOS,
    MIRROR_COUPONS,
    MIRROR_STOCK,
    MIRROR_GRANTS,
    MIRROR_REFUNDS,
    MIRROR_LIMITS,
    MIRROR_FORGOTTEN_GRANTS,
    MIRROR_BLOCKS,
    MIRROR_BOARDS,
    MIRROR_BANS,
    MIRROR_PERIODS,
    MIRROR_BOARD_ROWS,

    /* The rest are notices, which only the topic has. */
    MIRROR_BEGUN,           /* [the mirror's name] */
    MIRROR_IDS_SKIPPED,     /* [the last id before the skip] */
    MIRROR_SCOPE_CHANGED,   /* [coupon] */
    MIRROR_PERIOD_CHANGED,  /* [board, period] */
    MIRROR_PERIOD_FOLLOWS,  /* [board, period]: any rows that it has come next, and then its own */
    MIRROR_SLOTS_CHANGED,   /* [a shard's slots, its last move as a source] */
    MIRROR_SLOTS_ARRIVED,   /* [source, move, first, last] */
    MIRROR_CATALOG_CHANGED, /* [version] */
    MIRROR_TYPES,
};

#define MIRROR_TABLES MIRROR_BEGUN
#define MIRROR_ROW_VALUES_MAX 32

/* In a cluster, any other table's row lives in the slot of its first value. */
static inline bool mirror_is_of_catalog(enum mirror_table type)
{
    return type == MIRROR_KINDS || type == MIRROR_KIND_NODES || type == MIRROR_COUPONS ||
           type == MIRROR_STOCK || type == MIRROR_SCOPE_CHANGED;
}

extern const char *const mirror_table_words[]; /* ends with null */

const char *mirror_type_word(enum mirror_table type);
