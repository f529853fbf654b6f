#include "perf/harness/bench.h"

#include "net/toolkit/errors.h"

#include <glib.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>

#define HUGE_PAGE (2 * MIB)

void bench_fail(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    fputs("hotshelf-bench: ", stderr);
    vfprintf(stderr, format, arguments);
    fputc('\n', stderr);
    va_end(arguments);
    exit(CLI_FAILED);
}

void bench_progress(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *line = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    fprintf(stderr, "  ... %s\n", line); /* in one piece, as threads may call this */
}

const char *bench_own_build(void)
{
    g_autofree char *program = g_file_read_link("/proc/self/exe", NULL);
    g_autofree char *build = g_path_get_dirname(program);
    return g_intern_string(build);
}

int64_t bench_peak_mib(int pid)
{
    g_autofree char *path = g_strdup_printf("/proc/%d/status", pid);
    g_autofree char *text = NULL;
    const char *line = g_file_get_contents(path, &text, NULL, NULL) ? strstr(text, "VmHWM:") : NULL;
    return line ? g_ascii_strtoll(line + strlen("VmHWM:"), NULL, 10) / 1024 : -1;
}

/* The figure that wait4() gives would start at the size of this process. */
int64_t bench_run_program(const char **words, char **environment)
{
    GPid child;
    VERIFY(g_spawn_async(NULL, (char **)words, environment,
                         G_SPAWN_DO_NOT_REAP_CHILD | G_SPAWN_STDOUT_TO_DEV_NULL, NULL, NULL, &child,
                         NULL));
    int status = 0;
    int64_t peak_mib = 0;
    for (; waitpid(child, &status, WNOHANG) == 0; g_usleep(5000)) {
        int64_t mib = bench_peak_mib(child);
        peak_mib = MAX(peak_mib, mib);
    }
    VERIFY(status == 0);
    return peak_mib;
}

void *bench_new_model(size_t count, size_t size)
{
    size_t bytes = round_up(count * size, HUGE_PAGE);
    void *model = g_aligned_alloc(1, bytes, HUGE_PAGE);
    madvise(model, bytes, MADV_HUGEPAGE);
    return memset(model, 0, bytes);
}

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

double bench_median(double *samples, size_t count)
{
    double upper = bench_quantile(samples, count, 0.5);
    return (samples[(count - 1) / 2] + upper) / 2;
}
