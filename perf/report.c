#include "bench.h"

#include <glib.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/utsname.h>
#include <unistd.h>

static int compare_doubles(const void *left, const void *right)
{
    double a = *(const double *)left;
    double b = *(const double *)right;
    return (a > b) - (a < b);
}

double bench_quantile(double *samples, size_t count, double fraction)
{
    qsort(samples, count, sizeof *samples, compare_doubles);
    return samples[MIN((size_t)(fraction * (double)count), count - 1)];
}

static void print_processor(void)
{
    char *text = NULL;
    g_file_get_contents("/proc/cpuinfo", &text, NULL, NULL);
    const char *line = text ? strstr(text, "model name") : NULL;
    const char *name = line ? strchr(line, ':') + 2 : "unknown processor";
    printf("%.*s", (int)strcspn(name, "\n"), name);
    g_free(text);
}

void report_header(const struct settings *settings)
{
    char *version = NULL;
    char *words[] = {(char *)settings->peer, "--version", NULL};
    if (!g_spawn_sync(NULL, words, NULL, G_SPAWN_SEARCH_PATH, NULL, NULL, &version, NULL, NULL,
                      NULL))
        bench_fail("cannot run the peer, %s; install redis-server or give --peer", settings->peer);
    struct utsname system;
    uname(&system);
    print_processor();
    printf(", %ld cores, Linux %s\n", sysconf(_SC_NPROCESSORS_ONLN), system.release);
    printf("hotshelf %s; peer: %s", hotshelf_version(), version);
    printf("%u connections, pipelines of %u, medians of %u rounds of %" PRId64 " ms, seed %u\n\n",
           settings->connections, settings->pipeline, settings->rounds, settings->round_ms,
           settings->seed);
    printf("%-36s %12s %10s %7s  %s\n", "work", "hotshelf/s", "peer/s", "ratio", "range");
    fflush(stdout);
    g_free(version);
}

void report_rates(const char *work, double rates[TARGETS][ROUNDS_MAX], size_t rounds)
{
    double ratios[ROUNDS_MAX];
    for (size_t i = 0; i < rounds; i++)
        ratios[i] = rates[HOTSHELF][i] / rates[PEER][i];
    double ratio = bench_quantile(ratios, rounds, 0.5);
    printf("%-36s %12.0f %10.0f %6.1fx  %.1f-%.1f\n", work,
           bench_quantile(rates[HOTSHELF], rounds, 0.5), bench_quantile(rates[PEER], rounds, 0.5),
           ratio, bench_quantile(ratios, rounds, 0), bench_quantile(ratios, rounds, 1));
    fflush(stdout);
}
