#include "net/connectors/tables/sorter.h"

void sorter_init(struct sorter *sorter, struct failure *failure, const struct table *table)
{
    *sorter = (struct sorter){failure, table, {table->name, table->columns, table->width}};
    database_init(&sorter->scratch, "sqlite:scratch", NULL, DATABASE_SCRATCH);
    upserts_init(&sorter->inserts, &sorter->keyless);
}

void sorter_free(struct sorter *sorter)
{
    upserts_free(&sorter->inserts);
    database_free(&sorter->scratch);
}

static bool pass_failure_on(struct sorter *sorter)
{
    *sorter->failure = sorter->scratch.failure;
    return false;
}

static void append_columns(GString *text, const struct table *table, size_t count)
{
    for (size_t i = 0; i < count; i++)
        g_string_append_printf(text, "%s%s", i ? ", " : "", table->columns[i].name);
}

static bool write_rows(struct sorter *sorter)
{
    if (!sorter->scratch.connection) {
        g_autoptr(GString) text = g_string_new("");
        g_string_printf(text, "CREATE TABLE %s (", sorter->table->name);
        append_columns(text, sorter->table, sorter->table->width);
        g_string_append_c(text, ')');
        if (!database_run(&sorter->scratch, &(struct statement){text->str}))
            return pass_failure_on(sorter);
    }
    return upserts_write(&sorter->inserts, &sorter->scratch) || pass_failure_on(sorter);
}

bool sorter_add(struct sorter *sorter, const hotshelf_value *row)
{
    row_list_take(sorter->table, row, &sorter->inserts.rows);
    return ++sorter->rows % UPSERT_ROWS != 0 || write_rows(sorter);
}

struct draining {
    const struct table *table;
    row_taker *take;
    void *context;
    bool has_failed;
};

static bool pass_row_on(const struct table *table, const hotshelf_value *row, void *context)
{
    (void)table;
    struct draining *draining = context;
    draining->has_failed = !draining->take(draining->table, row, draining->context);
    return !draining->has_failed;
}

bool sorter_drain(struct sorter *sorter, row_taker *take, void *context)
{
    struct draining draining = {sorter->table, take, context};
    if (!sorter->scratch.connection) {
        for (size_t i = 0; i < sorter->inserts.rows.count && !draining.has_failed; i++)
            pass_row_on(NULL, row_list_at(&sorter->inserts.rows, i), &draining);
        return !draining.has_failed;
    }
    g_autoptr(GString) order = g_string_new("ORDER BY ");
    append_columns(order, sorter->table, sorter->table->keys);
    return write_rows(sorter) && (table_read(&sorter->scratch, &sorter->keyless,
                                             ALL_ROWS(order->str), pass_row_on, &draining) ||
                                  (!draining.has_failed && pass_failure_on(sorter)));
}
