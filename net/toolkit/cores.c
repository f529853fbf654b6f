#include "net/toolkit/cores.h"

#include <glib.h>
#include <sched.h>

#define CGROUPS "/sys/fs/cgroup"

/* The numbers at the start of a file, or zeros. */
static void read_numbers(const char *directory, const char *name, int64_t numbers[2])
{
    g_autofree char *path = g_build_filename(directory, name, NULL);
    g_autofree char *text = NULL;
    char *rest;
    numbers[0] = numbers[1] = 0;
    if (!g_file_get_contents(path, &text, NULL, NULL))
        return;
    numbers[0] = g_ascii_strtoll(text, &rest, 10);
    numbers[1] = g_ascii_strtoll(rest, NULL, 10);
}

/* Version 2 has the quota and its period in one file, and version 1 in two. */
static int64_t cores_of_group(const char *directory)
{
    int64_t quota[2], period[2];
    read_numbers(directory, "cpu.max", quota);
    period[0] = quota[1];
    if (period[0] == 0) {
        read_numbers(directory, "cpu.cfs_quota_us", quota);
        read_numbers(directory, "cpu.cfs_period_us", period);
    }
    return quota[0] > 0 && period[0] > 0 ? quota[0] / period[0] : INT64_MAX;
}

/* A line is NUMBER:CONTROLLERS:PATH. The quota of any group above that one holds too. */
static int64_t cores_by_line(const char *line)
{
    g_auto(GStrv) fields = g_strsplit(line, ":", 3);
    int64_t least = INT64_MAX;
    if (g_strv_length(fields) < 3)
        return least;
    g_autofree char *root = g_build_filename(CGROUPS, fields[1], NULL);
    g_autofree char *directory = g_build_filename(root, fields[2], NULL);
    for (; strlen(directory) >= strlen(root); *strrchr(directory, '/') = 0) {
        int64_t cores = cores_of_group(directory);
        least = MIN(least, cores);
    }
    return least;
}

uint32_t cores_usable(void)
{
    cpu_set_t allowed;
    int64_t least =
        sched_getaffinity(0, sizeof allowed, &allowed) == 0 ? CPU_COUNT(&allowed) : CPU_SETSIZE;
    g_autofree char *groups = NULL;
    g_file_get_contents("/proc/self/cgroup", &groups, NULL, NULL);
    g_auto(GStrv) lines = g_strsplit(groups ? groups : "", "\n", -1);
    for (char **line = lines; *line; line++) {
        int64_t cores = cores_by_line(*line);
        least = MIN(least, cores);
    }
    return (uint32_t)MAX(least, 1);
}
