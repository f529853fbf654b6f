#include "net/connectors/files/cell_overrides.h"

#include "engine/values/status.h"
#include "engine/values/units.h"
#include "net/connectors/files/headings.h"

/* A constant is a rule for the empty cells of a column that the file does not have. */
struct rule {
    int column;
    struct bytes from;
    struct cell to;
};

struct substitutes substitutes_new(void)
{
    return (struct substitutes){g_ptr_array_new(), g_ptr_array_new(),
                                g_array_new(FALSE, FALSE, sizeof(struct rule))};
}

void substitutes_free(struct substitutes *substitutes)
{
    g_ptr_array_unref(substitutes->maps);
    g_ptr_array_unref(substitutes->constants);
    g_array_unref(substitutes->rules);
}

static const struct rule *find_rule(const struct substitutes *substitutes,
                                    const struct sheet_file *sheet, int column, struct bytes text)
{
    bool case_matters = sheet->columns[column].type <= COLUMN_TEXT;
    for (guint i = 0; i < substitutes->rules->len; i++) {
        const struct rule *rule = &g_array_index(substitutes->rules, struct rule, i);
        if (rule->column == column && rule->from.size == text.size &&
            (text.size == 0 ||
             (case_matters ? bytes_equal(rule->from, text)
                           : !g_ascii_strncasecmp(rule->from.data, text.data, text.size))))
            return rule;
    }
    return NULL;
}

static void add_rule(struct substitutes *substitutes, struct sheet_file *sheet, const char *option,
                     bool is_map)
{
    const char *flag = is_map ? "--map" : "--set";
    const char *name_end = strchr(option, is_map ? ':' : '=');
    const char *equals = is_map ? strrchr(option, '=') : name_end;
    g_autofree char *name = g_strndup(option, (size_t)(name_end - option));
    struct rule rule = {.column = headings_named(sheet, name),
                        .from = {name_end + 1, is_map ? (size_t)(equals - name_end - 1) : 0}};
    if (equals[1])
        rule.to = (struct cell){bytes_of(equals + 1), true};
    g_autofree char *list = headings_list(sheet);
    if (rule.column < 0 || sheet->columns[rule.column].type == COLUMN_DERIVED) {
        sheet_fault(sheet, SHEET_NO_COLUMN, "%s %s must begin with one of %s", flag,
                    QUOTE(bytes_of(option)), list);
    } else if (sheet->constant >> rule.column & 1 ||
               find_rule(substitutes, sheet, rule.column, rule.from)) {
        sheet_fault(sheet, SHEET_NO_COLUMN, "%s %s is for what another --map or --set has covered",
                    flag, QUOTE(bytes_of(option)));
    } else {
        g_array_append_val(substitutes->rules, rule);
        sheet->constant |= (uint32_t)!is_map << rule.column;
    }
}

void substitutes_prepare(struct substitutes *substitutes, struct sheet_file *sheet)
{
    for (guint i = 0; i < substitutes->constants->len; i++)
        add_rule(substitutes, sheet, substitutes->constants->pdata[i], false);
    for (guint i = 0; i < substitutes->maps->len; i++)
        add_rule(substitutes, sheet, substitutes->maps->pdata[i], true);
}

static bool is_null_word(struct bytes text)
{
    return text.size == 2 ? bytes_equal(text, BYTES("\\N"))
                          : text.size == 4 && is_word(text, "NULL");
}

void substitutes_apply(struct substitutes *substitutes, struct sheet_file *sheet)
{
    for (int i = 0; i < (int)sheet->column_count; i++) {
        const struct column *column = &sheet->columns[i];
        struct cell *cell = &sheet->cells[i];
        const struct rule *rule = find_rule(substitutes, sheet, i, cell->text);
        if (!rule && is_null_word(cell->text)) {
            if (column->type > COLUMN_TEXT) {
                *cell = (struct cell){0};
                rule = find_rule(substitutes, sheet, i, cell->text);
            } else if (!column->is_required && !cell->is_literal) {
                substitutes->kept_nulls |= 1U << i;
            }
        }
        if (rule)
            *cell = rule->to;
    }
}
