#include "net/connectors/files/cell_overrides.h"

#include "engine/values/status.h"
#include "engine/values/units.h"
#include "net/connectors/files/headings.h"

/* A constant is a rule for the empty cells of a column that the file does not have. */
struct override_rule {
    int column;
    struct bytes from;
    struct file_cell to;
};

struct cell_overrides cell_overrides_new(void)
{
    return (struct cell_overrides){g_ptr_array_new(), g_ptr_array_new(),
                                   g_array_new(FALSE, FALSE, sizeof(struct override_rule))};
}

void cell_overrides_free(struct cell_overrides *overrides)
{
    g_ptr_array_unref(overrides->maps);
    g_ptr_array_unref(overrides->constants);
    g_array_unref(overrides->rules);
}

static const struct override_rule *find_rule(const struct cell_overrides *overrides,
                                             const struct row_file *file, int column,
                                             struct bytes text)
{
    bool case_matters = file->columns[column].type <= COLUMN_TEXT;
    for (guint i = 0; i < overrides->rules->len; i++) {
        const struct override_rule *rule =
            &g_array_index(overrides->rules, struct override_rule, i);
        if (rule->column == column && rule->from.size == text.size &&
            (text.size == 0 ||
             (case_matters ? bytes_equal(rule->from, text)
                           : !g_ascii_strncasecmp(rule->from.data, text.data, text.size))))
            return rule;
    }
    return NULL;
}

static void add_rule(struct cell_overrides *overrides, struct row_file *file, const char *option,
                     bool is_map)
{
    const char *flag = is_map ? "--map" : "--set";
    const char *name_end = strchr(option, is_map ? ':' : '=');
    const char *equals = is_map ? strrchr(option, '=') : name_end;
    g_autofree char *name = g_strndup(option, (size_t)(name_end - option));
    struct override_rule rule = {
        .column = headings_named(file, name),
        .from = {name_end + 1, is_map ? (size_t)(equals - name_end - 1) : 0}};
    if (equals[1])
        rule.to = (struct file_cell){bytes_of(equals + 1), true};
    g_autofree char *list = headings_list(file);
    if (rule.column < 0 || file->columns[rule.column].type == COLUMN_DERIVED) {
        row_file_fault(file, ROW_FILE_NO_COLUMN, "%s %s must begin with one of %s", flag,
                       QUOTE(bytes_of(option)), list);
    } else if (file->constant >> rule.column & 1 ||
               find_rule(overrides, file, rule.column, rule.from)) {
        row_file_fault(file, ROW_FILE_NO_COLUMN,
                       "%s %s is for what another --map or --set has covered", flag,
                       QUOTE(bytes_of(option)));
    } else {
        g_array_append_val(overrides->rules, rule);
        file->constant |= (uint32_t)!is_map << rule.column;
    }
}

void cell_overrides_prepare(struct cell_overrides *overrides, struct row_file *file)
{
    for (guint i = 0; i < overrides->constants->len; i++)
        add_rule(overrides, file, overrides->constants->pdata[i], false);
    for (guint i = 0; i < overrides->maps->len; i++)
        add_rule(overrides, file, overrides->maps->pdata[i], true);
}

static bool is_null_word(struct bytes text)
{
    return text.size == 2 ? bytes_equal(text, BYTES("\\N"))
                          : text.size == 4 && is_word(text, "NULL");
}

void cell_overrides_apply(struct cell_overrides *overrides, struct row_file *file)
{
    for (int i = 0; i < (int)file->column_count; i++) {
        const struct file_column *column = &file->columns[i];
        struct file_cell *cell = &file->cells[i];
        const struct override_rule *rule = find_rule(overrides, file, i, cell->text);
        if (!rule && is_null_word(cell->text)) {
            if (column->type > COLUMN_TEXT) {
                *cell = (struct file_cell){0};
                rule = find_rule(overrides, file, i, cell->text);
            } else if (!column->is_required && !cell->is_literal) {
                overrides->kept_nulls |= 1U << i;
            }
        }
        if (rule)
            *cell = rule->to;
    }
}
