#include "perf/harness/bench.h"

#include "net/toolkit/errors.h"

#include <glib.h>
#include <stdarg.h>
#include <stdlib.h>
#include <sys/mman.h>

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
