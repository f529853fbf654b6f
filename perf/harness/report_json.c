/* A run as one JSON object, with every round's measure. */
#include "perf/harness/report.h"

#include <json.h>

static json_object *number(double value)
{
    char text[G_ASCII_DTOSTR_BUF_SIZE];
    return json_object_new_double_s(value, g_ascii_formatd(text, sizeof text, "%.8g", value));
}

static json_object *numbers(const double *values, size_t count)
{
    json_object *list = json_object_new_array();
    for (size_t i = 0; i < count; i++)
        json_object_array_add(list, number(values[i]));
    return list;
}

static void add_text(json_object *object, const char *key, const char *text)
{
    json_object_object_add(object, key, text ? json_object_new_string(text) : NULL);
}

static json_object *describe_figure(const struct report *report, const struct figure *figure)
{
    json_object *object = json_object_new_object();
    add_text(object, "work", figure->work);
    add_text(object, "detail", figure->detail);
    add_text(object, "unit", figure->unit);
    json_object *servers = json_object_new_array();
    json_object_object_add(object, "servers", servers);
    for (size_t i = 0; i < figure->servers; i++) {
        json_object *server = json_object_new_object();
        json_object_array_add(servers, server);
        add_text(server, "name", report->servers[i]);
        json_object_object_add(server, "median", number(figure->medians[i]));
        json_object_object_add(server, "rounds", numbers(figure->values[i], figure->rounds));
        if (figure->busy[i][0] > 0)
            json_object_object_add(server, "busy", numbers(figure->busy[i], figure->rounds));
        if (figure->load_busy[i][0] > 0)
            json_object_object_add(server, "load_busy",
                                   numbers(figure->load_busy[i], figure->rounds));
        json_object_object_add(server, "load_bound",
                               json_object_new_boolean(figure->load_bound[i]));
    }
    bool compared = figure->servers > 1;
    add_text(object, "best_peer", compared ? report->servers[figure->best_peer] : NULL);
    json_object_object_add(object, "ratio", compared ? number(figure->ratio) : NULL);
    json_object_object_add(object, "goal", figure->goal > 0 ? number(figure->goal) : NULL);
    return object;
}

char *report_json(const struct report *report)
{
    json_object *run = json_object_new_object();
    add_text(run, "machine", report->machine);
    add_text(run, "method", report->method);
    json_object *figures = json_object_new_array();
    json_object_object_add(run, "figures", figures);
    for (size_t i = 0; i < report->figures->len; i++)
        json_object_array_add(
            figures, describe_figure(report, &g_array_index(report->figures, struct figure, i)));
    int flags = JSON_C_TO_STRING_PRETTY | JSON_C_TO_STRING_SPACED | JSON_C_TO_STRING_NOSLASHESCAPE;
    char *text = g_strconcat(json_object_to_json_string_ext(run, flags), "\n", NULL);
    json_object_put(run);
    return text;
}
