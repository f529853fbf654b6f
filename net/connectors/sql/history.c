/* `hotshelf sql history`. */
#include "engine/values/status.h"
#include "net/connectors/sql/actions.h"
#include "net/toolkit/json.h"

struct section {
    const char *title;
    enum mirror_table table;
    const char *columns[12];
    const char *clause;
};

static const struct section of_user[] = {
    {"grants",
     MIRROR_GRANTS,
     {"claimed_at", "grant_id", "coupon", "state", "order_id", "ended_at", "expires_at",
      "removed_at"},
     "WHERE user_id = ? ORDER BY claimed_at, grant_id"},
    {"refunds",
     MIRROR_REFUNDS,
     {"refunded_at", "grant_id", "coupon", "order_id"},
     "WHERE user_id = ? ORDER BY refunded_at, grant_id"},
    {"todos",
     MIRROR_TODOS,
     {"created_at", "kind", "ref", "state", "level", "due_at", "ended_at", "reason", "removed_at"},
     "WHERE user_id = ? ORDER BY created_at, arrival"},
    {0},
};

static const struct section of_member[] = {
    {"periods",
     MIRROR_BOARD_ROWS,
     {"period", "place", "score", "group_name", "metrics"},
     "WHERE member = ? AND board = ? ORDER BY period"},
    {0},
};

/* How many cells of a terminal the text takes. */
static size_t width_of(const char *text)
{
    size_t width = 0;
    for (; *text; text = g_utf8_next_char(text)) {
        gunichar sign = g_utf8_get_char(text);
        width += g_unichar_iszerowidth(sign) ? 0 : g_unichar_iswide(sign) ? 2 : 1;
    }
    return width;
}

static void print_table(const struct section *section, const struct row_list *rows)
{
    const struct table *table = &tables[section->table];
    size_t count = g_strv_length((char **)section->columns);
    size_t widths[COUNT_OF(section->columns)] = {0};
    g_autoptr(GPtrArray) cells = g_ptr_array_new_with_free_func(g_free);
    for (size_t i = 0; i < (1 + rows->count) * count; i++) {
        const char *name = section->columns[i % count];
        size_t column = table_column(table, name);
        GString *cell = g_string_new(i < count ? name : "");
        if (i >= count)
            sql_value_print(cell, table->columns[column].type,
                            row_list_at(rows, i / count - 1)[column], "-");
        widths[i % count] = MAX(widths[i % count], width_of(cell->str));
        g_ptr_array_add(cells, g_string_free(cell, FALSE));
    }
    printf("%s: %zu\n", section->title, rows->count);
    for (guint i = 0; i < cells->len && rows->count > 0; i++) {
        bool is_last = (i + 1) % count == 0;
        printf("  %s%*s%s", (char *)cells->pdata[i],
               is_last ? 0 : (int)(widths[i % count] - width_of(cells->pdata[i])), "",
               is_last ? "\n" : "");
    }
}

static json_object *json_of_cell(enum column_type type, const hotshelf_value *value)
{
    if (type == SQL_JSON && value->type == HOTSHELF_BYTES)
        return json_tokener_parse(value->bytes.data);
    if (type == SQL_TIME && value->type == HOTSHELF_INTEGER)
        return json_object_new_string(decoded_time(value->integer).text);
    return json_of_value(value);
}

static json_object *json_of_rows(const struct section *section, const struct row_list *rows)
{
    const struct table *table = &tables[section->table];
    json_object *list = json_object_new_array();
    for (size_t i = 0; i < rows->count; i++) {
        json_object *object = json_object_new_object();
        for (size_t column = 0; column < table->shared; column++)
            json_object_object_add(
                object, table->columns[column].name,
                json_of_cell(table->columns[column].type, &row_list_at(rows, i)[column]));
        json_object_array_add(list, object);
    }
    return list;
}

/* With no `json`, it prints each section as a table. */
static bool show(struct mirror *mirror, const struct section *section, const hotshelf_value *names,
                 size_t count, json_object *json)
{
    if (!mirror_open(mirror) || !database_begin(&mirror->database))
        return false;
    for (; section->title; section++) {
        SCOPED_ROW_LIST rows = row_list_new(tables[section->table].width);
        if (!table_read(&mirror->database, &tables[section->table],
                        &(struct clause){section->clause, names, count}, row_list_take, &rows))
            return false;
        if (json)
            json_object_object_add(json, section->title, json_of_rows(section, &rows));
        else
            print_table(section, &rows);
    }
    return true;
}

int sql_history(struct mirror *mirror, const char *board, const char *name, bool as_json)
{
    const hotshelf_value names[] = {typed_word(name), typed_word(board ? board : "")};
    json_object *json = as_json ? json_object_new_object() : NULL;
    bool is_well = show(mirror, board ? of_member : of_user, names, board ? 2 : 1, json);
    if (is_well && json)
        puts(json_line(json));
    json_object_put(json);
    return is_well ? CLI_OK : mirror_report(mirror);
}
