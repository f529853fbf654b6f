#include "net/toolkit/free_memory.h"

#include "shm/base/bytes.h"

#include <glib.h>

#define CGROUP_ROOT "/sys/fs/cgroup"

/* What follows `label` at the start of a line, up to its end. The caller frees it. Null if none. */
static char *read_field(const char *directory, const char *name, const char *label)
{
    g_autofree char *path = g_build_filename(directory, name, NULL);
    g_autofree char *text = NULL;
    if (!g_file_get_contents(path, &text, NULL, NULL))
        return NULL;
    g_auto(GStrv) lines = g_strsplit(text, "\n", -1);
    for (char **line = lines; *line; line++)
        if (g_str_has_prefix(*line, label))
            return g_strdup(*line + strlen(label));
    return NULL;
}

static uint64_t read_number(const char *directory, const char *name, const char *label,
                            uint64_t otherwise)
{
    g_autofree char *field = read_field(directory, name, label);
    char *end = NULL;
    uint64_t number = field ? g_ascii_strtoull(field, &end, 10) : 0;
    return end == field ? otherwise : number;
}

/* Cached files do not count as used, since the kernel drops them. */
static uint64_t free_in_cgroup(const char *directory)
{
    uint64_t limit = read_number(directory, "memory.max", "", UINT64_MAX);
    uint64_t used = read_number(directory, "memory.current", "", 0);
    uint64_t cached = read_number(directory, "memory.stat", "active_file ", 0) +
                      read_number(directory, "memory.stat", "inactive_file ", 0);
    return limit - MIN(limit, used - MIN(used, cached));
}

uint64_t free_memory_bytes(void)
{
    uint64_t least = read_number("/proc", "meminfo", "MemAvailable:", UINT64_MAX / KIB) * KIB;
    g_autofree char *own = read_field("/proc/self", "cgroup", "0::");
    g_autofree char *path = g_strconcat(CGROUP_ROOT, own, NULL);
    for (; strlen(path) >= strlen(CGROUP_ROOT); *strrchr(path, '/') = 0) {
        uint64_t in_cgroup = free_in_cgroup(path);
        least = MIN(least, in_cgroup);
    }
    return least;
}
