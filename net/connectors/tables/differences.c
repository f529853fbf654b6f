#include "net/connectors/tables/differences.h"

#include "net/toolkit/decoded.h"

struct differences differences_new(void)
{
    return (struct differences){g_ptr_array_new_with_free_func(g_free), row_list_new(1)};
}

void differences_free(struct differences *differences)
{
    g_ptr_array_unref(differences->lines);
    row_list_free(&differences->owners);
}

static void append_value(GString *line, const struct column *column, hotshelf_value value)
{
    const char *quote = value.type == HOTSHELF_BYTES ? "'" : "";
    g_string_append(line, quote);
    sql_value_print(line, column->type, value, "NULL");
    g_string_append(line, quote);
}

/* Either row may be null. */
static void add(struct differences *differences, const struct table *table,
                const hotshelf_value *served, const hotshelf_value *mirrored)
{
    const hotshelf_value *row = served ? served : mirrored;
    INVARIANT(row);
    GString *line = g_string_new(table->name);
    for (size_t i = 0; i < table->keys; i++) {
        g_string_append_printf(line, "%s%s ", i ? ", " : " (", table->columns[i].name);
        append_value(line, &table->columns[i], row[i]);
    }
    g_string_append(line, !served     ? "): only in the mirror"
                          : !mirrored ? "): only on the server"
                                      : ")");
    const char *separator = ":";
    for (size_t i = table->keys; i < table->shared && served && mirrored; i++) {
        if (sql_value_hash(&served[i], 0) == sql_value_hash(&mirrored[i], 0))
            continue;
        g_string_append_printf(line, "%s %s is ", separator, table->columns[i].name);
        append_value(line, &table->columns[i], mirrored[i]);
        g_string_append(line, " in the mirror and ");
        append_value(line, &table->columns[i], served[i]);
        g_string_append(line, " on the server");
        separator = ";";
    }
    g_ptr_array_add(differences->lines, g_string_free(line, FALSE));
    row_list_take(table, row, &differences->owners);
}

static void *key_of(const struct table *table, const hotshelf_value *row)
{
    return GSIZE_TO_POINTER(sql_row_hash(row, table->keys));
}

static bool should_be_served(const struct table *table, const hotshelf_value *row)
{
    return !table_is_followed(table) || row[table->shared - 1].type == HOTSHELF_NULL;
}

static bool is_later(const struct table *table, const hotshelf_value *row,
                     struct later_changes later)
{
    int64_t change_id = table_is_followed(table) ? typed_integer(&row[table->shared]) : 0;
    return change_id > later.after && change_id <= later.through &&
           typed_integer(&row[table->shared + 1]) == later.shard;
}

void differences_find(struct differences *differences, const struct table *table,
                      const struct row_list *served, const struct row_list *mirrored,
                      struct later_changes later)
{
    g_autoptr(GHashTable) unmatched = g_hash_table_new(NULL, NULL);
    for (size_t i = 0; i < served->count; i++)
        g_hash_table_insert(unmatched, key_of(table, row_list_at(served, i)),
                            row_list_at(served, i));
    for (size_t i = 0; i < mirrored->count; i++) {
        const hotshelf_value *row = row_list_at(mirrored, i);
        void *match = NULL;
        g_hash_table_steal_extended(unmatched, key_of(table, row), NULL, &match);
        if (is_later(table, row, later))
            continue;
        if (match ? sql_row_hash(match, table->shared) != sql_row_hash(row, table->shared)
                  : should_be_served(table, row))
            add(differences, table, match, row);
    }
    for (size_t i = 0; i < served->count; i++)
        if (g_hash_table_remove(unmatched, key_of(table, row_list_at(served, i))))
            add(differences, table, row_list_at(served, i), NULL);
}
