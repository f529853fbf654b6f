#include "net/connectors/tables/upserts.h"

#include "net/toolkit/decoded.h"

void upserts_init(struct upserts *upserts, const struct table *table)
{
    *upserts = (struct upserts){table, row_list_new(table->width), g_hash_table_new(NULL, NULL)};
}

void upserts_free(struct upserts *upserts)
{
    row_list_free(&upserts->rows);
    g_clear_pointer(&upserts->by_key, g_hash_table_unref);
    for (size_t i = 0; i < COUNT_OF(upserts->statements); i++)
        g_free(upserts->statements[i]);
}

void upserts_clear(struct upserts *upserts)
{
    if (upserts->rows.count == 0)
        return;
    row_list_clear(&upserts->rows);
    g_hash_table_remove_all(upserts->by_key);
}

static bool is_same_key(const struct table *table, const hotshelf_value *a, const hotshelf_value *b)
{
    for (size_t i = 0; i < table->keys; i++)
        if (typed_integer(&a[i]) != typed_integer(&b[i]) ||
            !bytes_equal(decoded_bytes(&a[i]), decoded_bytes(&b[i])))
            return false;
    return true;
}

/*
 * The position from 1 of the row with that key, or zero after noting that it is the next. The hash
 * table's keys are hashes: if one is another key's, the next number is tried.
 */
static size_t find_or_note(struct upserts *upserts, const hotshelf_value *row)
{
    const struct table *table = upserts->table;
    const struct row_list *rows = &upserts->rows;
    for (gsize hash = sql_row_hash(row, table->keys);; hash++) {
        size_t found =
            GPOINTER_TO_SIZE(g_hash_table_lookup(upserts->by_key, GSIZE_TO_POINTER(hash)));
        if (!found)
            g_hash_table_insert(upserts->by_key, GSIZE_TO_POINTER(hash),
                                GSIZE_TO_POINTER(rows->count + 1));
        if (!found || is_same_key(table, row, row_list_at(rows, found - 1)))
            return found;
    }
}

void upserts_add(struct upserts *upserts, const hotshelf_value *row)
{
    const struct table *table = upserts->table;
    struct row_list *rows = &upserts->rows;
    bool is_last = rows->count > 0 && is_same_key(table, row, row_list_at(rows, rows->count - 1));
    size_t found = is_last ? rows->count : find_or_note(upserts, row);
    if (!found) {
        row_list_take(table, row, rows);
        return;
    }
    hotshelf_value *earlier = row_list_at(rows, found - 1);
    for (size_t i = table->keys; i < table->width; i++)
        if (!(table->columns[i].flags & IS_KEPT))
            earlier[i] = sql_value_keep(row[i], rows->texts);
}

static void append_names(GString *text, const struct table *table, size_t count)
{
    for (size_t i = 0; i < count; i++)
        g_string_append_printf(text, "%s%s", i ? ", " : " (", table->columns[i].name);
    g_string_append_c(text, ')');
}

char *upserts_statement(const struct table *table, enum dialect dialect, size_t rows)
{
    GString *text = g_string_new("INSERT INTO ");
    g_string_append(text, table->name);
    append_names(text, table, table->width);
    for (size_t i = 0; i < rows * table->width; i++)
        g_string_append(text, i == 0 ? " VALUES (?" : i % table->width ? ",?" : "),(?");
    g_string_append_c(text, ')');
    if (table->keys == 0)
        return g_string_free(text, FALSE);
    bool is_mysql = dialect == DIALECT_MYSQL;
    g_string_append(text, is_mysql ? " ON DUPLICATE KEY UPDATE" : " ON CONFLICT");
    if (!is_mysql) {
        append_names(text, table, table->keys);
        g_string_append(text, " DO UPDATE SET");
    }
    /* MySQL's assignments see those before them, so the kept columns, which are last, go first. */
    for (size_t i = table->width; i-- > MIN(table->keys, table->width - 1);) {
        const char *name = table->columns[i].name;
        g_autofree char *given = g_strdup_printf(is_mysql ? "VALUES(%s)" : "excluded.%s", name);
        g_string_append_printf(text, "%s %s = ", i + 1 < table->width ? "," : "", name);
        if (table->columns[i].flags & IS_KEPT)
            g_string_append_printf(text, "CASE WHEN %s.removed_at IS NULL THEN %s.%s ELSE %s END",
                                   table->name, table->name, name, given);
        else
            g_string_append(text, given);
    }
    return g_string_free(text, FALSE);
}

/* In a burst, most rows have the same times as the one before. */
static void convert_rows(const struct table *table, hotshelf_value *values, size_t count,
                         GStringChunk *texts)
{
    int64_t times[TABLE_WIDTH_MAX];
    for (size_t i = 0; i < table->width; i++)
        times[i] = UNSET;
    for (hotshelf_value *row = values; row < values + count * table->width; row += table->width) {
        for (size_t i = 0; i < table->width; i++) {
            enum column_type type = table->columns[i].type;
            int64_t time_ms =
                type == SQL_TIME && row[i].type == HOTSHELF_INTEGER ? row[i].integer : UNSET;
            row[i] = time_ms != UNSET && time_ms == times[i] ? (row - table->width)[i]
                                                             : sql_value_of(type, row[i], texts);
            times[i] = time_ms;
        }
    }
}

/* Statements of only four sizes are needed, so each can stay prepared. */
bool upserts_write(struct upserts *upserts, struct database *database)
{
    const struct table *table = upserts->table;
    struct row_list *rows = &upserts->rows;
    bool is_well = true;
    char **text = upserts->statements;
    for (size_t done = 0, size = UPSERT_ROWS; done < rows->count && is_well; done += size) {
        for (; size > rows->count - done; size /= 10)
            text++;
        if (!*text)
            *text = upserts_statement(table, database->dialect, size);
        convert_rows(table, row_list_at(rows, done), size, rows->texts);
        is_well = database_run(
            database, &(struct statement){*text, row_list_at(rows, done), size * table->width});
    }
    upserts_clear(upserts);
    return is_well;
}
