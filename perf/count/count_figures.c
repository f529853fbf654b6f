#include "perf/count/count_figures.h"

#include <inttypes.h>

#define NAMES "%-9s %-26s"

void count_figures_begin(struct count_figures *figures, const char *path, bool records)
{
    *figures = (struct count_figures){path, records, g_key_file_new()};
    GError *error = NULL;
    if (path && !g_key_file_load_from_file(figures->file, path, G_KEY_FILE_KEEP_COMMENTS, &error))
        bench_fail("cannot read %s: %s", path, error->message);
    printf(NAMES " %12s %-17s %13s\n", "name", "for each", "instructions", "", "bytes of undo");
    fflush(stdout);
}

/* Returns whether the count is within its limit. */
static bool compare(struct count_figures *figures, const char *name, const char *key,
                    uint64_t count)
{
    g_autoptr(GError) missing = NULL;
    uint64_t recorded = g_key_file_get_uint64(figures->file, name, key, &missing);
    char change[40] = "";
    if (!missing)
        snprintf(change, sizeof change, "%+.1f%% on %" PRIu64,
                 100 * ((double)count - (double)recorded) / (double)MAX(recorded, 1), recorded);
    printf(" %12" PRIu64 " %-18s", count, change);
    g_key_file_set_uint64(figures->file, name, key, count);
    return !missing && count * 100 <= recorded * (100 + COUNT_RISE_MAX_PERCENT);
}

void count_figures_add(struct count_figures *figures, const char *name, const char *title,
                       struct counts counts)
{
    bool is_known = g_key_file_has_group(figures->file, name);
    printf(NAMES, name, title);
    bool is_within = compare(figures, name, "instructions", counts.instructions);
    is_within &= compare(figures, name, "undo_bytes", counts.undo_bytes);
    bool fails = figures->path && !figures->records && !is_within;
    figures->failures += fails;
    puts(!fails ? "" : is_known ? "RISEN" : "NOT RECORDED");
    fflush(stdout);
}

bool count_figures_end(struct count_figures *figures)
{
    GError *error = NULL;
    if (figures->records && !g_key_file_save_to_file(figures->file, figures->path, &error))
        bench_fail("cannot write %s: %s", figures->path, error->message);
    g_key_file_unref(figures->file);
    if (figures->failures > 0)
        printf("\nNot within %d%% of %s: %u. If that is meant, run ./dev count --record.\n",
               COUNT_RISE_MAX_PERCENT, figures->path, figures->failures);
    return figures->failures == 0;
}
