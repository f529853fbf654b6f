/* Gathers rows for one table, and writes them a thousand to a statement. */
#pragma once

#include "net/connectors/tables/table.h"

#define UPSERT_ROWS 1000

struct upserts {
    const struct table *table;
    struct row_list rows;
    GHashTable *by_key;  /* each row's position, from 1 */
    char *statements[4]; /* for 1000 rows, 100, 10 and 1 */
};

void upserts_init(struct upserts *upserts, const struct table *table);
void upserts_free(struct upserts *upserts);
void upserts_clear(struct upserts *upserts);

/* Takes the place of an earlier row with the same key, as PostgreSQL refuses two in a statement. */
void upserts_add(struct upserts *upserts, const hotshelf_value *row);

/* Leaves it empty, even if it fails. */
bool upserts_write(struct upserts *upserts, struct database *database);

/* The statement for so many rows, which for a table without a key is a plain INSERT. Free it with
 * g_free(). */
char *upserts_statement(const struct table *table, enum dialect dialect, size_t rows);
