#include "net/cli/terminal/argument_help.h"

#include <inttypes.h>

/* The syntax of one parameter, without the brackets of an option or the dots of a clause. */
static char *label_of(const struct param *param)
{
    struct param alone = *param;
    alone.required = true;
    struct buffer usage = {0};
    command_usage(&(struct command){.name = "", .params = &alone, .param_count = 1}, &usage);
    char *label = g_strstrip(g_strndup(usage.data, usage.size));
    buffer_free(&usage);
    if (param->type == PARAM_CLAUSE && g_str_has_suffix(label, "..."))
        label[strlen(label) - strlen("...")] = 0;
    return label;
}

/* Leaves out a bound that only the type imposes. */
static void append_bounds(GString *out, const struct param *param)
{
    bool has_min = param->min > INT64_MIN;
    bool has_max = param->max < INT64_MAX - 1;
    if (has_min && has_max)
        g_string_append_printf(out, " from %" PRId64 " to %" PRId64, param->min, param->max);
    else if (has_min)
        g_string_append_printf(out, ", at least %" PRId64, param->min);
    else if (has_max)
        g_string_append_printf(out, ", at most %" PRId64, param->max);
}

/* Empty where the syntax says it all, as for a flag or a choice. The caller frees it. */
static char *values_of(const struct param *param)
{
    static const char *const forms[PARAM_LIST + 1] = {
        [PARAM_NAME] = "1 to 512 bytes",
        [PARAM_IDENTIFIER] = "letters, digits and `_`",
        [PARAM_IDENTIFIERS] = "names of letters, digits and `_`, with commas between",
        [PARAM_INTEGER] = "a whole number",
        [PARAM_TIME] = "Unix milliseconds, or RFC 3339 with an offset",
        [PARAM_DURATION] = "a duration",
        [PARAM_DECIMAL] = "a decimal number",
        [PARAM_REAL] = "a floating-point number",
    };
    GString *out = g_string_new(forms[param->type]);
    if (param->is_money)
        g_string_append(out, " of minor units (such as cents)");
    if (param->type == PARAM_INTEGER)
        append_bounds(out, param);
    if (param->type == PARAM_DURATION && param->min > 0)
        g_string_append_printf(out, " of at least %" PRId64 "ms", param->min);
    if (param->type == PARAM_DURATION)
        g_string_append(out, ", such as `90s` or `7d`");
    if (param->type == PARAM_TEXT && param->max < INT32_MAX)
        g_string_append_printf(out, "up to %" PRId64 " bytes", param->max);
    if (param->or_dash)
        g_string_append(out, "; or `-`");
    return g_string_free(out, FALSE);
}

/* A list or a clause is described as a whole, but each of several columns may have its own help. */
static bool has_own_entry(const struct param *param, const struct param *column)
{
    return param->width > 1 && column->help;
}

static void append_values(GString *out, const struct param *param, bool names_it)
{
    g_autofree char *values = values_of(param);
    if (!*values)
        return;
    g_string_append(out, out->len > 0 ? "; " : "Values: ");
    if (names_it)
        g_string_append_printf(out, "each `%s` is ", param->name);
    g_string_append(out, values);
}

static char *details_of(const struct param *param)
{
    GString *out = g_string_new("");
    append_values(out, param, false);
    for (size_t i = 0; i < param->width && !param->syntax; i++)
        if (!has_own_entry(param, &param->columns[i]))
            append_values(out, &param->columns[i], param->width > 1);
    if (out->len > 0)
        g_string_append_c(out, '.');
    if (param->if_omitted)
        g_string_append_printf(out, "%sDefault: %s%s", out->len > 0 ? " " : "", param->if_omitted,
                               g_str_has_suffix(param->if_omitted, ".") ? "" : ".");
    return g_string_free(out, FALSE);
}

static void add_argument(GArray *list, const struct param *param, bool is_nested)
{
    const char *meaning = !param->help && param->width == 1 ? param->columns->help : param->help;
    struct argument_help argument = {label_of(param), g_strdup(meaning ? meaning : ""),
                                     details_of(param), is_nested};
    g_array_append_val(list, argument);
    for (size_t i = 0; i < param->width; i++)
        if (has_own_entry(param, &param->columns[i]))
            add_argument(list, &param->columns[i], true);
}

static void clear_argument(void *element)
{
    struct argument_help *argument = element;
    g_free(argument->label);
    g_free(argument->meaning);
    g_free(argument->details);
}

GArray *argument_help_list(const struct command *command)
{
    GArray *list = g_array_new(FALSE, FALSE, sizeof(struct argument_help));
    g_array_set_clear_func(list, clear_argument);
    for (size_t i = 0; i < command->param_count; i++) {
        const struct param *param = &command->params[i];
        add_argument(list, param, param->follows && !param->keyword);
    }
    return list;
}
