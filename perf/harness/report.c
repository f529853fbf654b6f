#include "perf/harness/report.h"

#include <inttypes.h>
#include <math.h>
#include <sys/utsname.h>
#include <unistd.h>

#define WORK_WIDTH 50
#define SERVER_WIDTH 15
#define SATURATED 0.9

char *report_machine(void)
{
    g_autofree char *text = NULL;
    g_file_get_contents("/proc/cpuinfo", &text, NULL, NULL);
    const char *line = text ? strstr(text, "model name") : NULL;
    const char *name = line ? strchr(line, ':') + 2 : "an unknown processor";
    struct utsname system;
    uname(&system);
    double gib = (double)sysconf(_SC_PHYS_PAGES) * (double)sysconf(_SC_PAGESIZE) / (double)GIB;
    return g_strdup_printf("%.*s, %ld %scores, %.0f GiB, Linux %.*s", (int)strcspn(name, "\n"),
                           name, sysconf(_SC_NPROCESSORS_ONLN),
                           text && strstr(text, " hypervisor") ? "virtual " : "", gib,
                           (int)strspn(system.release, "0123456789."), system.release);
}

/* From "Redis server v=7.0.15 ...". */
static char *name_peer(const char *program)
{
    g_autofree char *text = NULL;
    char *words[] = {(char *)program, "--version", NULL};
    if (!g_spawn_sync(NULL, words, NULL, G_SPAWN_SEARCH_PATH, NULL, NULL, &text, NULL, NULL, NULL))
        bench_fail("cannot run the peer, %s; install it, or give --peer none", program);
    const char *version = strstr(text, " v=");
    if (!version || !g_utf8_validate(text, -1, NULL))
        bench_fail("%s does not give its version as Redis and Valkey do", program);
    return g_strdup_printf("%.*s %.*s", (int)strcspn(text, " "), text,
                           (int)strcspn(version + 3, " \n"), version + 3);
}

static void write_file(const struct report *report, const char *ending, char *contents)
{
    g_autofree char *path = g_strconcat(report->path, ending, NULL);
    GError *error = NULL;
    if (!g_file_set_contents(path, contents, -1, &error))
        bench_fail("cannot write %s: %s", path, error->message);
    g_free(contents);
}

static void write_files(const struct report *report)
{
    if (!report->path)
        return;
    write_file(report, ".json", report_json(report));
    write_file(report, ".svg", report_chart(report));
}

void report_begin(struct report *report, const struct settings *settings, const char *path)
{
    *report = (struct report){settings, path, report_machine(),
                              .figures = g_array_new(false, false, sizeof(struct figure))};
    g_autofree char *load =
        settings->shards
            ? g_strdup_printf("%u shards, one handle of the C library with %u requests in flight",
                              settings->shards, settings->connections * settings->pipeline)
            : g_strdup_printf("%u connections, pipelines of %u", settings->connections,
                              settings->pipeline);
    report->method =
        g_strdup_printf("%u members and %u users, %s keys, %s, medians of %u rounds "
                        "of %" PRId64 " ms, seed %u",
                        settings->members, settings->users, settings->skewed ? "skewed" : "uniform",
                        load, settings->rounds, settings->round_ms, settings->seed);
    report->servers[0] = settings->running.port
                             ? g_strdup("hotshelf")
                             : g_strconcat("hotshelf ", hotshelf_version(), NULL);
    for (size_t i = 0; i < settings->peer_count; i++)
        report->servers[1 + i] = name_peer(settings->peers[i]);
    write_files(report);
    printf("%s\n%s\n\n%-*s", report->machine, report->method, WORK_WIDTH, "work");
    for (size_t i = 0; i <= settings->peer_count; i++)
        printf(" %*s", SERVER_WIDTH, report->servers[i]);
    puts(settings->peer_count > 0 ? "    ratio  (range) against the best" : "");
    fflush(stdout);
}

void report_end(struct report *report)
{
    if (report->path)
        bench_progress("the figures are also in %s.json and %s.svg", report->path, report->path);
    g_free(report->machine);
    g_free(report->method);
    for (size_t i = 0; i < SERVERS_MAX; i++)
        g_free(report->servers[i]);
    g_array_unref(report->figures);
}

char *report_number(double number)
{
    GString *text = g_string_new(NULL);
    g_string_printf(text, "%.*f", (number < 99.95) + (number < 9.995), number);
    for (gssize at = (gssize)strcspn(text->str, ".") - 3; at > 0; at -= 3)
        g_string_insert_c(text, at, ',');
    return g_string_free(text, false);
}

static double advantage(const struct figure *figure, double own, double other)
{
    return strcmp(figure->unit, PER_SECOND) == 0 ? own / other : other / own;
}

static bool is_load_bound(const struct figure *figure, size_t server)
{
    size_t rounds = 0;
    for (size_t round = 0; round < figure->rounds; round++)
        rounds += figure->load_busy[server][round] > MAX(SATURATED, figure->busy[server][round]);
    return 2 * rounds > figure->rounds;
}

static void work_out(struct figure *figure)
{
    double samples[ROUNDS_MAX];
    for (size_t i = 0; i < figure->servers; i++) {
        figure->load_bound[i] = is_load_bound(figure, i);
        memcpy(samples, figure->values[i], sizeof samples);
        figure->medians[i] = bench_quantile(samples, figure->rounds, 0.5);
        if (i == 1 || (i > 1 && advantage(figure, figure->medians[i],
                                          figure->medians[figure->best_peer]) > 1))
            figure->best_peer = i;
    }
    if (figure->servers == 1)
        return;
    for (size_t round = 0; round < figure->rounds; round++)
        samples[round] =
            advantage(figure, figure->values[0][round], figure->values[figure->best_peer][round]);
    figure->ratio = bench_quantile(samples, figure->rounds, 0.5);
    figure->least_ratio = samples[0];
    figure->greatest_ratio = samples[figure->rounds - 1];
}

void report_add(struct report *report, struct figure *figure)
{
    work_out(figure);
    figure->work = g_intern_string(figure->work);
    figure->detail = g_intern_string(figure->detail);
    g_array_append_val(report->figures, *figure);
    if (figure->detail)
        printf("  %-*s", WORK_WIDTH - 2, figure->detail);
    else
        printf("%-*s", WORK_WIDTH, figure->work);
    for (size_t i = 0; i < figure->servers; i++) {
        g_autofree char *number = report_number(figure->medians[i]);
        printf(" %*s %-2s", SERVER_WIDTH - 3, number, figure->unit);
    }
    if (figure->servers > 1)
        printf(" %7.1fx  (%.1f-%.1f)", figure->ratio, figure->least_ratio, figure->greatest_ratio);
    if (figure->servers > 1 && figure->goal > 0)
        printf(" %s the goal of %gx", figure->ratio >= figure->goal ? "meets" : "MISSES",
               figure->goal);
    if (strcmp(figure->unit, IN_PERCENT) == 0 && figure->goal > 0)
        printf(" %s the goal of %g%%", figure->medians[0] >= figure->goal ? "meets" : "MISSES",
               figure->goal);
    putchar('\n');
    for (size_t i = 0; i < figure->servers; i++)
        if (figure->load_bound[i])
            printf("  the load generator was SATURATED, and %s was not\n", report->servers[i]);
    fflush(stdout);
    write_files(report);
}
