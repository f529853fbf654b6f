/* A run as SVG: for each work, a bar for each server, in proportion to its speed. */
#include "perf/harness/report.h"

#define WIDTH 940
#define MARGIN 20
#define BARS_LEFT 330
#define BARS_WIDTH 390
#define BAR_HEIGHT 14
#define HEAD_HEIGHT 88
#define ROW_GAP 16
#define ROW_LINES_MIN 2

/* The arguments are escaped. */
__attribute__((format(printf, 2, 3))) static void put(GString *svg, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *text = g_markup_vprintf_escaped(format, arguments);
    va_end(arguments);
    g_string_append_printf(svg, "%s\n", text);
}

static double speed_of(const struct figure *figure, size_t server)
{
    double median = figure->medians[server];
    return strcmp(figure->unit, PER_SECOND) == 0 ? median : 1 / median;
}

/* Returns the height that it takes. */
static int draw_figure(GString *svg, const struct report *report, const struct figure *figure,
                       int top)
{
    put(svg, "<text x='%d' y='%d' class='work'>%s</text>", MARGIN, top + 11, figure->work);
    if (figure->servers > 1) {
        g_autofree char *goal = g_strdup_printf("; the goal is %gx", figure->goal);
        put(svg, "<text x='%d' y='%d'><tspan class='own'>%.1fx</tspan> %s%s</text>", MARGIN,
            top + 27, figure->ratio, report->servers[figure->best_peer],
            figure->goal > 0 ? goal : "");
    }
    double fastest = MAX(speed_of(figure, 0), speed_of(figure, figure->best_peer));
    for (size_t i = 0; i < figure->servers; i++) {
        int y = top + (int)i * BAR_HEIGHT;
        double width = MAX(BARS_WIDTH * speed_of(figure, i) / fastest, 1);
        g_autofree char *number = report_number(figure->medians[i]);
        put(svg, "<rect x='%d' y='%d' width='%.1f' height='%d' class='%s'/>", BARS_LEFT, y, width,
            BAR_HEIGHT - 2, i == 0 ? "own" : "peer");
        put(svg, "<text x='%.1f' y='%d'>%s %s, %s</text>", BARS_LEFT + width + 6, y + 10, number,
            figure->unit, report->servers[i]);
    }
    return (int)MAX(figure->servers, ROW_LINES_MIN) * BAR_HEIGHT + ROW_GAP;
}

char *report_chart(const struct report *report)
{
    g_autoptr(GString) rows = g_string_new(NULL);
    int height = HEAD_HEIGHT;
    for (size_t i = 0; i < report->figures->len; i++) {
        const struct figure *figure = &g_array_index(report->figures, struct figure, i);
        if (!figure->detail && strcmp(figure->unit, IN_PERCENT) != 0)
            height += draw_figure(rows, report, figure, height);
    }
    GString *svg = g_string_new(NULL);
    put(svg, "<svg xmlns='http://www.w3.org/2000/svg' viewBox='0 0 %d %d' width='%d' height='%d'>",
        WIDTH, height, WIDTH, height);
    put(svg, "<style>text { font: 11px sans-serif; fill: #444 } .title { font-size: 17px } "
             ".work { font-size: 12px } .title, .work { fill: #111 } .peer { fill: #a9b0b8 } "
             ".title, .work, .own { font-weight: bold } .own { fill: #c9480f }</style>");
    put(svg, "<rect width='%d' height='%d' fill='white'/>", WIDTH, height);
    put(svg, "<text x='%d' y='30' class='title'>hotshelf-bench: a longer bar is faster</text>",
        MARGIN);
    put(svg, "<text x='%d' y='50'>%s</text>", MARGIN, report->machine);
    put(svg, "<text x='%d' y='66'>%s</text>", MARGIN, report->method);
    g_string_append_printf(svg, "%s</svg>\n", rows->str);
    return g_string_free(svg, false);
}
