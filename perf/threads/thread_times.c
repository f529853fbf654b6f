#include "perf/threads/thread_times.h"

#include <glib.h>

struct thread_times thread_times_of(const struct target *target)
{
    g_autofree char *path = g_strdup_printf("/proc/%d/task/%d/schedstat", target->pid, target->pid);
    g_autofree char *text = NULL;
    if (!g_file_get_contents(path, &text, NULL, NULL))
        bench_fail("cannot read %s", path);
    int64_t main_ns = g_ascii_strtoll(text, NULL, 10);
    return (struct thread_times){main_ns, target_used_ns(target) - main_ns};
}

void thread_times_pin_others(const struct target *target, size_t first, size_t count)
{
    g_autofree char *path = g_strdup_printf("/proc/%d/task", target->pid);
    g_autoptr(GDir) threads = g_dir_open(path, 0, NULL);
    for (const char *name; threads && (name = g_dir_read_name(threads));) {
        pid_t thread = (pid_t)g_ascii_strtoll(name, NULL, 10);
        if (thread != target->pid)
            target_pin(thread, first, count);
    }
}
