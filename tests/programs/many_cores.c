/* For LD_PRELOAD: makes a process believe that it may run on as many cores as MANY_CORES says. */
#include <sched.h>
#include <stdlib.h>

__attribute__((visibility("default"))) int sched_getaffinity(pid_t pid, size_t size, cpu_set_t *set)
{
    (void)pid;
    const char *count = getenv("MANY_CORES");
    CPU_ZERO_S(size, set);
    for (size_t core = 0; count && core < strtoul(count, NULL, 10); core++)
        CPU_SET_S(core, size, set);
    return 0;
}
