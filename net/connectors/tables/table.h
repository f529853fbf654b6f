/* Reads and changes the mirror's tables, with rows and names as the server has them. */
#pragma once

#include "net/connectors/tables/sql_values.h"

#define TABLE_WIDTH_MAX MIRROR_ROW_VALUES_MAX

/* The row is valid during the call. False ends the read as failed. */
typedef bool row_taker(const struct table *table, const hotshelf_value *row, void *context);

/* Clauses to follow a table's name, with a ? for each value. Text among those counts as a name. */
struct clause {
    const char *text;
    const hotshelf_value *values;
    size_t count;
};

#define CLAUSE(text, ...) (&(struct clause){text, DATABASE_VALUES(__VA_ARGS__)})
#define ALL_ROWS(text) (&(struct clause){text})

bool table_read(struct database *database, const struct table *table, const struct clause *clause,
                row_taker *take, void *context);

/* Gives the distinct values of one column, as rows of that alone. */
bool table_read_names(struct database *database, const struct table *table, size_t column,
                      const struct clause *clause, row_taker *take, void *context);

bool table_update(struct database *database, const struct table *table,
                  const struct clause *clause);
bool table_delete(struct database *database, const struct table *table,
                  const struct clause *clause);

/* Rows in memory. */
struct row_list {
    GArray *values;
    GStringChunk *texts;
    size_t width, count;
};

struct row_list row_list_new(size_t width);
void row_list_free(struct row_list *list);
void row_list_clear(struct row_list *list);

#define SCOPED_ROW_LIST __attribute__((cleanup(row_list_free))) struct row_list

/* A row_taker whose context is a list. It copies the row's first `width` values. */
bool row_list_take(const struct table *table, const hotshelf_value *row, void *list);

static inline hotshelf_value *row_list_at(const struct row_list *list, size_t position)
{
    return &g_array_index(list->values, hotshelf_value, position * list->width);
}
