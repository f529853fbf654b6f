#include "net/connectors/tables/table.h"

struct reading {
    const struct table *table;
    size_t first_column;
    row_taker *take;
    void *context;
    GStringChunk *texts;
};

static bool decode_row(const struct result_row *result, void *context)
{
    struct reading *reading = context;
    hotshelf_value row[TABLE_WIDTH_MAX];
    g_string_chunk_clear(reading->texts);
    for (size_t i = 0; i < result->width; i++)
        row[i] = sql_value_read(reading->table->columns[reading->first_column + i].type,
                                result->cells[i].text, reading->texts);
    return reading->take(reading->table, row, reading->context);
}

/* `reading` is null for a statement that gives no rows. */
static bool run(struct database *database, const char *verb, const struct table *table,
                const struct clause *clause, struct reading *reading)
{
    g_autofree char *text = g_strconcat(verb, " ", table->name, " ", clause->text, NULL);
    g_autoptr(GStringChunk) bound = g_string_chunk_new(KIB);
    g_autoptr(GStringChunk) read = g_string_chunk_new(KIB);
    g_autofree hotshelf_value *values = g_new(hotshelf_value, clause->count);
    for (size_t i = 0; i < clause->count; i++)
        values[i] = sql_value_of(SQL_NAME, clause->values[i], bound);
    if (reading)
        reading->texts = read;
    return database_run(database, &(struct statement){text, values, clause->count,
                                                      reading ? decode_row : NULL, reading});
}

bool table_read(struct database *database, const struct table *table, const struct clause *clause,
                row_taker *take, void *context)
{
    g_autoptr(GString) verb = g_string_new("SELECT");
    for (size_t i = 0; i < table->width; i++)
        g_string_append_printf(verb, "%s %s", i ? "," : "", table->columns[i].name);
    g_string_append(verb, " FROM");
    return run(database, verb->str, table, clause, &(struct reading){table, 0, take, context});
}

bool table_read_names(struct database *database, const struct table *table, size_t column,
                      const struct clause *clause, row_taker *take, void *context)
{
    g_autofree char *verb =
        g_strconcat("SELECT DISTINCT ", table->columns[column].name, " FROM", NULL);
    return run(database, verb, table, clause, &(struct reading){table, column, take, context});
}

bool table_update(struct database *database, const struct table *table, const struct clause *clause)
{
    return run(database, "UPDATE", table, clause, NULL);
}

bool table_delete(struct database *database, const struct table *table, const struct clause *clause)
{
    return run(database, "DELETE FROM", table, clause, NULL);
}

struct row_list row_list_new(size_t width)
{
    return (struct row_list){g_array_new(FALSE, FALSE, sizeof(hotshelf_value)),
                             g_string_chunk_new(16 * KIB), width};
}

void row_list_free(struct row_list *list)
{
    g_clear_pointer(&list->values, g_array_unref);
    g_clear_pointer(&list->texts, g_string_chunk_free);
}

void row_list_clear(struct row_list *list)
{
    g_array_set_size(list->values, 0);
    g_string_chunk_clear(list->texts);
    list->count = 0;
}

bool row_list_take(const struct table *table, const hotshelf_value *row, void *context)
{
    (void)table;
    struct row_list *list = context;
    g_array_set_size(list->values, (guint)(++list->count * list->width));
    hotshelf_value *copy = row_list_at(list, list->count - 1);
    for (size_t i = 0; i < list->width; i++)
        copy[i] = sql_value_keep(row[i], list->texts);
    return true;
}
